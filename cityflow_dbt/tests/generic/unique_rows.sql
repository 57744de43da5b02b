{# Row numbers are dense, so 64 of them fit in one word: far cheaper than grouping by each. #}

{% test unique_rows(model, within, row_number) %}
    select {{ within | join(", ") }}, {{ row_number }} >> 6 as word
    from {{ model }}
    group by all
    having count(*) <> bit_count(bit_or(1::ubigint << ({{ row_number }} & 63)::ubigint))
{% endtest %}
