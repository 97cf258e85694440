"""How windows are written, refused, named and worded."""

import pytest

from featwright.errors import InputError
from featwright.formulas import describe, parse, suggest_name


@pytest.mark.parametrize(
    ("text", "name", "sentence"),
    [
        ("median_of(orders.amount)", "median_orders_amount", "The median amount of its orders."),
        ("gap_of(orders, last=5)", "gap_orders_last_5", "The mean time between its last 5 orders."),
        (
            'days_of(visits, within="4W")',
            "days_visits_4w",
            "The number of days that have any of its visits in the 4 weeks before.",
        ),
        (
            "sum_of(lines.quantity * lines.price)",
            "total_lines_quantity_times_price",
            "The total (quantity times price) of its lines.",
        ),
        (
            "mean_of(lines.price / products.price)",
            "mean_lines_lines_price_per_products_price",
            "The mean (lines price divided by products price) of its lines.",
        ),
        (
            "max_of(lines.amount, per=order)",
            "max_lines_amount_per_order",
            "The highest total amount per order of its lines.",
        ),
        (
            "mean_of(lines.amount, per=order, last=3)",
            "mean_lines_amount_per_order_last_3",
            "The mean total amount per order of its lines, for the last 3 of those totals.",
        ),
        (
            'share_of(orders, where=orders.status == "paid" and orders.amount > 50)',
            "share_orders_status_paid_amount_above_50",
            'The share of its orders where status is "paid" and amount is above 50.',
        ),
        (
            'count_of(orders, within="30D", before="1M")',
            "count_orders_30d_until_1mo_ago",
            "The number of its orders in the 30 days that ended 1 month before.",
        ),
        (
            'mean_of(past.sales, by=store, before="7D")',
            "mean_sales_until_7d_ago_by_store",
            "The mean sales of the earlier rows with the same store that are more than 7 days old.",
        ),
        (
            "mean_of(results.points, via=team, last=10)",
            "mean_results_points_last_10_via_team",
            "The mean points of the last 10 results of its latest team.",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_window_prints_as_it_is_written_and_reads_as_a_sentence(text, name, sentence):
    window = parse(text)
    assert (str(window), suggest_name(window), describe(window)) == (text, name, sentence)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sum_of(lines.quantity * price)", "name each column with its table"),
        ("sum_of(log(lines.price))", "name each column with its table"),
        ("sum_of(lines.price ^ 2)", "columns joined by + - * /"),
        ("sum_of(lines.price > 2)", "columns joined by + - * /"),
        ("sum_of(1 + 2)", "columns joined by + - * /"),
        ('sum_of(lines.price * "2")', "Arithmetic takes no text"),
        ("distinct_of(lines.price * 2)", "distinct_of takes no arithmetic"),
        ("count_of(lines, per=order)", "count_of takes no per="),
        ("gap_of(lines.price)", "gap_of takes a table"),
        ("median_of(lines)", "median_of takes a column"),
        ('count_of(lines, ago="1Y", before="7D")', "Give before= or ago=, and not both"),
        ("value_of(people.age, via=city)", "value_of takes only a column"),
        ("count_of(lines, where=price > 1 and)", "Expected the name of a table or a column"),
        ("count_of(lines, where=price > 1 or price < 0)", "joined by and, and never by or"),
        ('count_of(lines, next="7D")', "looks into the future"),
    ],
)
def test_a_window_that_makes_no_sense_is_refused(text, message):
    with pytest.raises(InputError) as raised:
        parse(text)
    assert message in str(raised.value)
