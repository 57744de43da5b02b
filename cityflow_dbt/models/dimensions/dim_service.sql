with services as (
    select * from {{ source('reference', 'services') }}
)

select
    service,
    label,
    kind,
    first_month
from services
