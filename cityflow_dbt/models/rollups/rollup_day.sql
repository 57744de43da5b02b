{{ roll_up(ref('rollup_hour')) }}
