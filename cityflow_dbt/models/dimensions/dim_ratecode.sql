select
    codes.rate_code_id,
    codes.rate_name,
    codes.rate_code_id in (2, 3) as is_airport_rate
from (
    values
        (1, 'Standard'),
        (2, 'JFK'),
        (3, 'Newark'),
        (4, 'Nassau or Westchester'),
        (5, 'Negotiated'),
        (6, 'Group ride'),
        (99, 'Unknown')
) as codes (rate_code_id, rate_name)
