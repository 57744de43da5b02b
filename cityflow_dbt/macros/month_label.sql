{# A service-month as messages name it, such as "green 2024-01". #}

{% macro month_label() -%}
    service || ' ' || strftime(source_month, '%Y-%m')
{%- endmacro %}
