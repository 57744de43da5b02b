{# Several relationships as one test. Each column's few distinct values are looked up, not its rows. #}

{% test relationships_hold(model, links) %}
    {% for link in links %}
        select '{{ link["column"] }}' as child_column, child.value::varchar as value
        from (select distinct {{ link["column"] }} as value from {{ model }}) as child
        anti join {{ link["to"] }} as parent on child.value = parent.{{ link["field"] }}
        where child.value is not null
        {{ "union all" if not loop.last }}
    {% endfor %}
{% endtest %}
