{# dbt builds in a database that nobody else reads, so a model needs no backup, rename or grant. #}

{% macro create_in_place(kind) %}
    {% set relation = this.incorporate(type=kind) %}
    {% call statement('main', auto_begin=false) %}
        create or replace {{ kind }} {{ relation }} as {{ sql }}
    {% endcall %}
    {{ return({'relations': [relation]}) }}
{% endmacro %}

{% materialization table, adapter='duckdb' %}
    {{ return(create_in_place('table')) }}
{% endmaterialization %}

{% materialization view, adapter='duckdb' %}
    {{ return(create_in_place('view')) }}
{% endmaterialization %}
