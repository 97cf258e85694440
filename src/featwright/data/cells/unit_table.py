"""The ontology's units, as `scripts/tabulate_units.py` writes them from units.ttl."""

# Each line has a dimension, the scale and the offset to its base unit, and then the spellings.
UNIT_TABLE = """
length 1 0 m meter meters metres
length 1000 0 km kms kilometer kilometers kilometres
length 0.01 0 cm cms centimeters centimetres
length 0.001 0 mm millimeters millimetres
length 1e-06 0 um micron microns μm
length 0.0254 0 in inch inches
length 0.3048 0 ft feet foot
length 0.9144 0 yd yards yds
length 1609.344 0 mi miles mile
length2 1 0 m2 sqm squaremeters squaremetres
length2 0.09290304 0 ft2 sqft squarefeet sqfeet sf
length2 10000 0 ha hectare hectares
length2 4046.8564224 0 acre acres
length3 0.001 0 L liter liters litre litres l
length3 0.0001 0 dL dl
length3 1e-06 0 mL cc cm3 ml
length3 0.003785411784 0 gal gallon gallons
mass 1 0 kg kgs kilogram kilograms kilos
mass 0.001 0 g gram grams gm
mass 1e-06 0 mg milligrams
mass 1e-09 0 ug mcg μg
mass 1000 0 t tonne tonnes
mass 0.45359237 0 lb lbs pound pounds
mass 0.028349523125 0 oz ounces
substance 1 0 mol
substance 0.001 0 mmol
substance 1e-06 0 umol μmol
substance 1e-12 0 pmol
potency 1 0 IU iu
potency 0.001 0 mIU mU miu mu
potency 1e-06 0 uIU uU uiu uu μIU μU μiu μu
length-3*substance 0.001 0 umol/L umoll μmoll
length-3*substance 1e-09 0 pmol/L pmoll
length-3*mass 0.01 0 mg/dL mgdl
length-3*substance 1 0 mmol/L mmoll
length-3*mass 1 0 kg/m3 kgm3
length-3*mass 1e-09 0 ug/m3 ugm3
time 1 0 s seconds secs sec second
time 0.001 0 ms milliseconds millis
time 60 0 min minutes mins minute
time 3600 0 h hours hrs hour hr
time 86400 0 day days d
time 604800 0 week weeks wks wk
time 2629800 0 month months mths mo
time 31557600 0 year years yrs y yr
time-1 1 0 Hz hz hertz
time-1 1000 0 kHz khz
time-1 1000000 0 MHz mhz
time-1 1000000000 0 GHz ghz
length*time-1 1 0 m/s mps mpers
length*time-1 0.277777777777778 0 km/h kmh kph kmph kmhr kmperhour
length*time-1 0.44704 0 mph milesperhour
length*time-1 0.514444444444444 0 kn knots kts knot kt
length-2 1000000 0 km/L kmpl
length-2 425143.707430272 0 mpg milespergallon
length*mass*time-2 1 0 N newtons n
length*mass*time-2 1000 0 kN
length2*mass*time-2 1 0 N*m J joules Nm j nm
length-1*mass*time-2 1 0 Pa pascals pa
length-1*mass*time-2 100 0 hPa hpa mbar millibars mb
length-1*mass*time-2 1000 0 kPa kpa
length-1*mass*time-2 1000000 0 MPa mpa
length-1*mass*time-2 100000 0 bar
length-1*mass*time-2 6894.757293 0 psi
length-1*mass*time-2 133.322387 0 mmHg mmhg
length-1*mass*time-2 3386.3886298 0 inHg inhg
length2*mass*time-2 1000 0 kJ kj
length2*mass*time-2 1000000 0 MJ mj
length2*mass*time-2 4184 0 kcal
length2*mass*time-3 1 0 W watt watts w
length2*mass*time-3 1000 0 kW kw
length2*mass*time-3 1000000 0 MW mw
length2*mass*time-3 745.699872 0 hp bhp horsepower
length2*mass*time-2 3600 0 Wh wh
length2*mass*time-2 3600000 0 kWh kwh
length2*mass*time-2 3600000000 0 MWh mwh
current 1 0 A amps amperes a amp
current-1*length2*mass*time-3 1 0 V volts v
temperature 1 0 K kelvin k
temperature 1 273.15 degC celsius degc degreesc °c c
temperature 0.555555555555556 255.372222222222 degF fahrenheit degf degreesf °f f
angle 1 0 deg degrees degree °
angle 57.2957795130823 0 rad radians
data 1 0 B bytes byte
data 1000 0 kB kb
data 1000000 0 MB megabytes
data 1000000000 0 GB gigabytes gb
pure 0.01 0 % percent pct percentage
pure 1e-06 0 ppm
money 1 0 money
money:USD 1 0 USD usd dollars $ dollar us$
money:EUR 1 0 EUR eur euro euros €
money:GBP 1 0 GBP gbp £
money:JPY 1 0 JPY jpy yen ¥
money:CNY 1 0 CNY cny rmb yuan
money:INR 1 0 INR rupees inr rs ₹
money:BRL 1 0 BRL brl r$
money:CAD 1 0 CAD c$ cad
money:AUD 1 0 AUD a$ aud
money:CHF 1 0 CHF chf
money:RUB 1 0 RUB roubles rubles rub ₽
money:KRW 1 0 KRW krw ₩
money:MXN 1 0 MXN mxn
angle*time-1 6 0 rpm
"""
