{# Rows that break any of the conditions. A NULL condition is not broken.
   Asked one by one, most are settled by Parquet's statistics with no row read. #}

{% test holds(model, conditions) %}
    {% for condition in conditions %}
        select '{{ condition | replace("'", "''") }}' as broken from {{ model }} where not ({{ condition }})
        {{ "union all" if not loop.last }}
    {% endfor %}
{% endtest %}
