"""What each column of a trip file means, by the names that the publishers and their copies give it."""

from typing import Literal

from cityflow_assets.core.text.header import plain

REVISION = 4
"""Raise this when a change to the code that reads or judges files, not its tables, alters trips."""

Kind = Literal["time", "money", "number", "code", "flag", "text"]

_TAXIS, _APPS, _BASES, _BIKES = "yellow green", "fhvhv", "fhv fhvhv", "citibike"
_CARS = f"{_TAXIS} {_BASES}"
_ALL = f"{_CARS} {_BIKES}"

# For each field: its kind, the services that have it, and its names. Letter case, spacing and
# punctuation are ignored. A name in brackets counts only in a file that has none of the others.
_TABLE: dict[str, tuple[Kind, str, str]] = {
    "pickup_at": ("time", _ALL, """pickup_datetime tpep_pickup_datetime lpep_pickup_datetime
        trip_pickup_datetime starttime started_at (pickup_date)"""),
    "dropoff_at": ("time", _ALL, """dropoff_datetime tpep_dropoff_datetime lpep_dropoff_datetime
        trip_dropoff_datetime stoptime ended_at"""),
    "request_at": ("time", _APPS, "request_datetime"),
    "on_scene_at": ("time", _APPS, "on_scene_datetime"),
    "fare": ("money", f"{_TAXIS} {_APPS}", "fare_amount fare_amt base_passenger_fare"),
    "tip": ("money", f"{_TAXIS} {_APPS}", "tip_amount tip_amt tips"),
    "total": ("money", _TAXIS, "total_amount total_amt"),
    "tolls": ("money", f"{_TAXIS} {_APPS}", "tolls_amount tolls_amt tolls"),
    "extra": ("money", _TAXIS, "extra surcharge"),
    "mta_tax": ("money", _TAXIS, "mta_tax"),
    "improvement_surcharge": ("money", _TAXIS, "improvement_surcharge imp_surcharge"),
    "ehail_fee": ("money", "green", "ehail_fee"),
    "black_car_fund": ("money", _APPS, "bcf"),
    "sales_tax": ("money", _APPS, "sales_tax"),
    "congestion_surcharge": ("money", f"{_TAXIS} {_APPS}", "congestion_surcharge"),
    "airport_fee": ("money", f"{_TAXIS} {_APPS}", "airport_fee"),
    "cbd_congestion_fee": ("money", f"{_TAXIS} {_APPS}", "cbd_congestion_fee"),
    "driver_pay": ("money", _APPS, "driver_pay"),
    "distance": ("number", f"{_TAXIS} {_APPS}", "trip_distance trip_miles"),
    "trip_time": ("number", f"{_APPS} {_BIKES}", "trip_time tripduration trip_time_in_secs"),
    "passenger_count": ("number", _TAXIS, "passenger_count"),
    "rate_code": ("number", _TAXIS, "ratecodeid rate_code"),
    "trip_type": ("number", "green", "trip_type"),
    "shared_riders": ("number", _BASES, "sr_flag"),
    "pickup_zone": ("number", _CARS, "pulocationid pickup_location_id (location_id)"),
    "dropoff_zone": ("number", _CARS, "dolocationid dropoff_location_id"),
    "pickup_longitude": ("number", f"{_TAXIS} {_BIKES}",
        "pickup_longitude start_lon start_lng start_station_longitude"),
    "pickup_latitude": ("number", f"{_TAXIS} {_BIKES}", "pickup_latitude start_lat start_station_latitude"),
    "dropoff_longitude": ("number", f"{_TAXIS} {_BIKES}",
        "dropoff_longitude end_lon end_lng end_station_longitude"),
    "dropoff_latitude": ("number", f"{_TAXIS} {_BIKES}", "dropoff_latitude end_lat end_station_latitude"),
    "birth_year": ("number", _BIKES, "birth_year"),
    "colour": ("code", _TAXIS, "cab_type color colour taxi_type taxi_color service_type"),
    "vendor": ("code", _TAXIS, "vendorid vendor_name"),
    "payment": ("code", _TAXIS, "payment_type"),
    "licence": ("code", _APPS, "hvfhs_license_num"),
    "rider_type": ("code", _BIKES, "member_casual usertype"),
    "bike_type": ("code", _BIKES, "rideable_type"),
    "gender": ("code", _BIKES, "gender"),
    "is_store_and_forward": ("flag", _TAXIS, "store_and_fwd_flag store_and_forward"),
    "is_shared_request": ("flag", _APPS, "shared_request_flag"),
    "is_shared_match": ("flag", _APPS, "shared_match_flag"),
    "is_access_a_ride": ("flag", _APPS, "access_a_ride_flag"),
    "is_wav_request": ("flag", _APPS, "wav_request_flag"),
    "is_wav_match": ("flag", _APPS, "wav_match_flag"),
    "dispatching_base": ("text", _BASES, "dispatching_base_number dispatch_base_num (dispatching_base_num)"),
    "originating_base": ("text", _APPS, "originating_base_num"),
    "affiliated_base": ("text", "fhv", "affiliated_base_number affiliated_base_num"),
    "request_source": ("text", f"{_TAXIS} {_APPS}", "request_source"),
    "ride_id": ("text", _BIKES, "ride_id"),
    "bike_id": ("text", _BIKES, "bikeid"),
    "start_station_id": ("text", _BIKES, "start_station_id"),
    "start_station_name": ("text", _BIKES, "start_station_name"),
    "end_station_id": ("text", _BIKES, "end_station_id"),
    "end_station_name": ("text", _BIKES, "end_station_name"),
}  # fmt: skip

FIELDS: dict[str, Kind] = {field: kind for field, (kind, _, _) in _TABLE.items()}
SERVICES_OF = {field: services.split() for field, (_, services, _) in _TABLE.items()}
MEANINGS = {plain(name): field for field, (*_, names) in _TABLE.items() for name in names.split()}
LAST_RESORTS = [plain(it) for *_, names in _TABLE.values() for it in names.split() if it[0] == "("]

ONLY_IN = {
    plain(name): service
    for service, names in {
        "yellow": "tpep_pickup_datetime tpep_dropoff_datetime trip_pickup_datetime surcharge",
        "green": "lpep_pickup_datetime lpep_dropoff_datetime",
        "citibike": "starttime started_at",
    }.items()
    for name in names.split()
}
"""Names that give the service away, though their fields do not."""

_ADDED = """data_file_year data_file_month pu_year pu_month year month dropoff_date pickup dropoff
    distance_between_service time_between_service customer_plan borough zone service_zone"""
_ADDED_TO_EACH_END = (
    """zip nyct2010_gid ctlabel borocode ct2010 boroct2010 cdeligibil ntacode ntaname puma"""
)
DERIVED = [plain(name) for name in _ADDED.split()] + [
    plain(end + name) for end in ("pickup", "dropoff") for name in _ADDED_TO_EACH_END.split()
]
"""What copies add. It follows from the other columns, or is empty, so leaving it out loses nothing."""

TOTAL_PARTS = (
    "fare",
    "tolls",
    "black_car_fund",
    "sales_tax",
    "congestion_surcharge",
    "airport_fee",
    "cbd_congestion_fee",
    "tip",
)
"""What a for-hire rider paid. Those files itemise it and give no total."""

VERSION = (REVISION, _TABLE, ONLY_IN, DERIVED)
