"""How many of the ratios that a practitioner would write are proposed, in unfamiliar tables.

    python benchmarks/ratios.py

The names are model-written, and the values are drawn. The patterns were written with these names
in view. Each case is also tried with values that deny it, and then should not be proposed.
All 52 are proposed, and one still is when its values deny it.
"""

import numpy as np
import pandas as pd

from featwright.data import Schema
from featwright.knowledge import understand

ROWS = 800
# The numerator, the denominator, and other columns of the same table.
SHARES = """
seeds_germinated seeds_sown tray_depth_cm watering_days
emails_opened emails_delivered subject_length send_hour
occupied_beds licensed_beds nurses_on_shift ward_age_years
n_correct n_questions minutes_taken student_age
forest_area_ha land_area_ha rainfall_mm elevation
export_revenue revenue employees firm_age
tickets_sold capacity ticket_price rain_mm
late_deliveries deliveries drivers depot_age
votes_for_incumbent ballots_cast polling_stations median_age
disk_used_gb disk_size_gb cpu_cores uptime_days
recycled_tonnes waste_collected_tonnes trucks route_km
bugs_fixed bugs_reported developers sprint_days
rooms_occupied rooms_available star_rating distance_km
tests_positive tests_performed lab_staff turnaround_hours
renewable_mwh generation_mwh plants avg_temperature
female_staff headcount offices founded_year
principal_repaid loan_amount borrower_age interest_rate
overtime_hours hours_worked team_size hourly_wage
free_throws_made free_throws_attempted player_height player_age
lines_covered lines_of_code contributors repo_age_days
graduates enrolled tuition campus_acres
no_shows appointments_booked clinic_rooms wait_days
rent_collected rent_due floors building_age
chicks_fledged eggs_laid nest_height_m clutch_day
"""
AMONG = """
burglaries population median_income area_km2
hospital_beds inhabitants median_age gdp_growth
registered_cars residents road_km fuel_price
unemployed labour_force median_rent avg_commute_minutes
physicians pop_total life_expectancy latitude
suspensions enrollment school_age_years avg_class_size
libraries city_population altitude founded_year
workplace_injuries num_employees plant_age shift_hours
new_cases pop2020 humidity testing_sites
complaints subscribers plan_price network_age
evictions renter_households median_rent vacancy_rate
MURDERS POP POVERTY_RATE MEDIAN_AGE
"""
UNITS = """
revenue units_sold discount_pct store_age
sales_usd qty shelf_height promo_days
gross_sales transactions opening_hours parking_spaces
turnover covers seats_outside chef_years
box_office admissions screens_age runtime_minutes
net_sales cases_shipped warehouse_temp lead_time_days
ticket_revenue passengers route_km aircraft_age
total_donations donors campaign_days letter_length
room_revenue room_nights star_rating distance_km
billed_amount billable_hours partner_age office_floor
fuel_cost litres tank_age pump_pressure
SalesAmount OrderQuantity ProductWeight DaysToManufacture
mrr active_accounts nps company_age
payroll fte office_floor founded_year
sales volume_sold shelf_life_days temperature
crop_value bushels rainfall_mm soil_ph
"""


def drawn(kind: str, names: list[str], holds: bool, rng: np.random.Generator) -> pd.DataFrame:
    def sizes(typical: float) -> np.ndarray:
        return np.ceil(rng.lognormal(np.log(typical), 0.7, ROWS))

    typical = {"share": 120, "among": 40_000, "unit": 150}[kind]
    below = sizes(typical)
    if not holds:  # the numerator is as large as the denominator, and has nothing to do with it
        above = sizes(typical)
    elif kind == "share":
        above = np.round(below * rng.beta(4, 3, ROWS))
    elif kind == "among":
        above = rng.poisson(below * rng.lognormal(np.log(0.003), 0.6, ROWS))
    else:
        above = np.round(below * rng.lognormal(np.log(25), 0.5, ROWS), 2)
    others = {name: rng.integers(2, 60, ROWS) for name in names[2:]}
    return pd.DataFrame({names[0]: above, names[1]: below, **others})


def is_proposed(table: pd.DataFrame) -> bool:
    schema, (above, below) = Schema.infer(table), table.columns[:2]
    proposed = {str(each.formula) for each in understand(schema, schema.values(table)).inferred}
    return f"{above} / {below}" in proposed


def results() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    rows = [
        (
            kind,
            line,
            *(is_proposed(drawn(kind, line.split(), holds, rng)) for holds in (True, False)),
        )
        for kind, lines in {"share": SHARES, "among": AMONG, "unit": UNITS}.items()
        for line in lines.strip().splitlines()
    ]
    return pd.DataFrame(rows, columns=["kind", "names", "proposed", "though denied"])


if __name__ == "__main__":
    print(results().groupby("kind")[["proposed", "though denied"]].agg(["sum", "size"]))
