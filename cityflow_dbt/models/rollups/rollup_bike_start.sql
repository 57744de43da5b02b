{{ roll_up(ref('fct_trip')) }}
