select
    hours.hour_number::tinyint as hour_of_day,
    format('{:02d}:00', hours.hour_number) as hour_label,
    case
        when hours.hour_number < 6 then 'overnight'
        when hours.hour_number < 10 then 'morning_peak'
        when hours.hour_number < 16 then 'midday'
        when hours.hour_number < 20 then 'evening_peak'
        else 'night'
    end as day_part
from range(24) as hours (hour_number)
