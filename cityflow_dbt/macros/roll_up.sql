{# Sums a relation as the model's own columns say. Those are written from metrics.yml. #}

{% macro roll_up(relation) %}
    select
        {%- for name, column in model.get('columns', {}).items() %}
        {{ column.meta.sql }} as {{ name }}{{ "," if not loop.last }}
        {%- endfor %}
    from {{ relation }}
    {%- if config.meta_get('services') %}
    where service in ('{{ config.meta_get("services") | join("', '") }}')
    {%- endif %}
    group by all
{% endmacro %}
