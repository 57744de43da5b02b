"""What Citi Bike's codes mean, by field. Keys are upper case, and any other code is NULL."""

BIKE_CODES: dict[str, dict[str, tuple[str, ...]]] = {
    "rider_type": {"member": ("MEMBER", "SUBSCRIBER"), "casual": ("CASUAL", "CUSTOMER")},
    "bike_type": {
        "classic": ("CLASSIC_BIKE",),
        "electric": ("ELECTRIC_BIKE",),
        "docked": ("DOCKED_BIKE",),
    },
    "gender": {"male": ("1", "MALE"), "female": ("2", "FEMALE")},
}
