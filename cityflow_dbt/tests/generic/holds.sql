{# Rows that break any of the conditions, found in one scan. A NULL condition is not broken. #}

{% test holds(model, conditions) %}
    select 1 as broken
    from {{ model }}
    where {% for condition in conditions %}not ({{ condition }}){{ " or " if not loop.last }}{% endfor %}
{% endtest %}
