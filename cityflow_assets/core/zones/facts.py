"""What is known about the zones without opening a file."""

LOOKUP_FILE = "taxi_zone_lookup.csv"
SHAPES_FILE = "taxi_zones.zip"

MAPPED_ZONES = range(1, 264)
UNKNOWN_ZONE = 264
OUTSIDE_ZONE = 265

NEWARK, JFK, LAGUARDIA = 1, 132, 138
AIRPORT_ZONES = (NEWARK, JFK, LAGUARDIA)

# The Congestion Relief Zone: Manhattan below 60th Street.
CONGESTION_ZONES = (
    4, 12, 13, 45, 48, 50, 68, 79, 87, 88, 90, 100, 107, 113, 114, 125, 137, 144, 148, 158, 161,
    162, 163, 164, 170, 186, 209, 211, 224, 229, 230, 231, 232, 233, 234, 246, 249, 261,
)  # fmt: skip
# These straddle 60th Street, so they are neither inside nor a control.
CONGESTION_EDGE_ZONES = (43, 140, 141, 142, 143, 237)

ZONE_KINDS = {
    "is_airport": AIRPORT_ZONES,
    "is_congestion_zone": CONGESTION_ZONES,
    "is_congestion_edge": CONGESTION_EDGE_ZONES,
}

BOROUGHS = ("Bronx", "Brooklyn", "EWR", "Manhattan", "Queens", "Staten Island")
