{{ roll_up(ref('rollup_zone_day')) }}
