{# Sums a relation as the model's own columns say. Those are written from metrics.yml. #}

{% macro roll_up(relation) %}
    {%- set columns = model.get('columns', {}) %}
    {#- A zone's borough is looked up once for each sum, since every key slows each trip's grouping. #}
    {%- set zones = {} %}
    {%- for borough in columns.values() %}
        {%- for zone in columns.values() if (borough.meta.sql, zone.meta.sql) in [
            ('pickup_borough', 'pickup_zone_id'), ('dropoff_borough', 'dropoff_zone_id')
        ] %}
            {%- do zones.update({borough.name: zone.name}) %}
        {%- endfor %}
    {%- endfor %}
    select
        {%- for name in columns %}
        {% if name in zones %}list_extract(zones.boroughs, sums.{{ zones[name] }}){% else %}sums.{{ name }}{% endif %} as {{ name }},
        {%- endfor %}
    from (
        select
            {%- for name, column in columns.items() if name not in zones %}
            {{ column.meta.sql }} as {{ name }},
            {%- endfor %}
        from {{ relation }}
        {%- if config.meta_get('services') %}
        where service in ('{{ config.meta_get("services") | join("', '") }}')
        {%- endif %}
        group by all
    ) as sums
    {%- if zones %}
    cross join dim_zone_lists as zones {#- It is a parent of fct_trip, so it needs no ref. #}
    {%- endif %}
{% endmacro %}
