"""What the sources' codes mean. Keys are upper case, and numbers are written as text."""

UNKNOWN_OPERATOR = "Unknown"
OTHER_BASES = "Other bases"

VENDORS = {
    "Creative Mobile": ("1", "CMT"),
    "Curb": ("2", "VTS"),
    "Digital Dispatch": ("DDS",),
    "Vendor 3": ("3",),
    "Vendor 4": ("4",),
    "Vendor 5": ("5",),
    "Myle": ("6",),
    "Helix": ("7",),
}

LICENCES = {"Uber": ("HV0003",), "Lyft": ("HV0005",), "Via": ("HV0004",), "Juno": ("HV0002",)}

# Until 2019-02 the app companies reported inside fhv, under these dispatching bases.
_UBER = """2395 2404 2512 2598 2617 2682 2764 2765 2835 2836 2864 2865 2866 2867 2869 2870 2871 2872
    2875 2876 2877 2878 2879 2880 2882 2883 2884 2887 2888 2889"""
BASES = {
    "Uber": tuple(f"B0{number}" for number in _UBER.split()),
    "Lyft": ("B02510", "B02844"),
    "Via": ("B02800", "B03136"),
    "Juno": ("B02907", "B02908", "B02914", "B03035"),
}

OPERATORS = (*VENDORS, *LICENCES, OTHER_BASES, UNKNOWN_OPERATOR)

PAYMENTS = {
    "card": ("1", "CRD", "CRE", "CREDIT", "CREDIT CARD", "CARD"),
    "cash": ("2", "CSH", "CAS", "CASH"),
    "flex": ("0", "FLEX FARE", "FLEX FARE TRIP"),
    "no_charge": ("3", "NOC", "NO", "NO CHARGE"),
    "dispute": ("4", "DIS", "DISPUTE"),
    "voided": ("6", "VOIDED TRIP"),
}
"""Any other code is `unknown`, and no code at all is `not_recorded`."""

PAYMENT_TYPES = (*PAYMENTS, "unknown", "not_recorded", "app")

TIPS_RECORDED = ("card", "flex", "not_recorded", "app")
"""On other payment types the meter cannot see a tip, so its zero says nothing."""

YES_NO = {True: ("Y", "1", "YES", "TRUE"), False: ("N", "0", "NO", "FALSE")}

FEES_SINCE = {
    "congestion_surcharge": "2019-02",
    "airport_fee": "2021-04",
    "cbd_congestion_fee": "2025-01",
}

PLACEHOLDER_YEAR = 1989
"""Early fhv files date every dropoff 1989-01-01."""
