"""Set the thresholds that decide what is kept, in the order in which a candidate meets them.

Limits that only bound the work stand beside the code that they bound, and in `problem.EFFORTS`.
"""

# Setting leaks aside

# A law is exact if it leaves this share of the target's variance, as rounding may. One that leaves
# the second share only gets a warning: yesterday's price can say as much of today's.
EXACT_LAW, NEAR_LAW = 0.0001, 0.002
# A law holds a leak if other columns explain this share of what its innocent columns leave. Less
# will do beside a column that gives the target all alone, which is seldom a law.
OTHERS_BESIDE_LAW, OTHERS_BESIDE_COPY = 0.3, 0.1
# A column of a law is innocent if it follows the target less than this share as closely as another:
# the part of the target that other columns predict, or the part that they miss.
SHARE_OF_CAUSES, SHARE_OF_NOISE = 0.2, 0.1

# Protecting columns

# The AUC for a protected group at which a column is withheld, and at which a feature is refused.
REVEALING_COLUMN, REVEALING_FEATURE = 0.9, 0.8
# A feature is also refused if its AUC is this much above that of the best of its inputs.
MORE_THAN_INPUTS = 0.05
# Each of those must also be this many standard errors.
EVIDENCE_OF_PROXY = 3.0
# A value names its rows' group if it leaves this share of the chance that they are outside it, as
# "wife" does. Neither a column nor a feature may name the second share of a group's members.
DOUBT_LEFT, NAMED_MEMBERS = 0.03, 0.2

# Proposing

# A key gets a target mean once its groups differ by this many standard errors.
KEY_STRENGTH = 2.0
# A number with many values is a key if its groups differ by this many beyond what curves explain.
KEY_BEYOND_A_CURVE = 4.0
# A term joins a fitted sum if it explains this much of the variance left: three standard errors.
WORTH_A_TERM = 9.0
# This many of the graph's most trusted formulas go to the model without being screened.
MOST_TRUSTED = 8

# Finding windows

# The first period, which has little past, weighs this much beside the last.
FIRST_PERIOD = 0.1
# A window's gain counts less this many standard errors between the periods.
STEADINESS = 0.5
# It counts this many times for one of the graph's patterns, and the second for each twist, such as
# a condition. Twins share a model's importance by chance, so there those count to this power.
PATTERN_BONUS, TWIST, PRIOR_POWER = 1.35, 0.85, 4
# The share of the squared error that a window must save: for a regression to choose it, for the
# model to keep it, and to be sure, as only the first few are. A sure one counts this many times.
WORTH_A_STEP, WORTH_A_PLACE, SURE_WINDOW, MOST_SURE, SURE_BONUS = 0.0005, 0.001, 0.001, 3, 1.5
# To the second, luck adds as much as this many rows hold; to the third, the best of many, far more.
LUCKY_ROWS, LUCKY_ROWS_OF_MANY = 2, 20
# A window counts in full if the others leave this much of its variance, for each share of the
# target's that the model leaves. With under the second share of that, it is a twin.
NOVELTY, LEAST_NOVELTY = 0.6, 0.025
# It counts this many times for each window of the same column that is kept already.
SAME_COLUMN = 0.5
# The most that are kept, and the most features in all, apart from the user's own formulas.
MOST_WINDOWS, MOST_WITH_WINDOWS = 8, 12
# The share of a time limit that the regression leaves to the model.
TIME_TO_SELECT_WINDOWS = 0.6
# Beside windows, a round of formulas must cut the error by this share to earn another.
ROUND_BESIDE_WINDOWS = 0.02
# A further table must cut the error by this share. A wider entity, whose rows share one window,
# must also do so by this many standard errors.
TABLE_COST, EVIDENCE_FOR_WIDER = 0.0005, 2.5

# Screening

# No candidate has a step that makes less sense than this, such as a count less a duration.
LEAST_SENSE = 0.31
# Those that get the finer second look are the best, by gain and readability together, of this many
# times as many of the kernel's best.
RIVALS_PER_FINALIST = 2
# The share of the effort's picks that comes from the model's misses, the target and an additive
# model's misses. Shortcuts to the target look important, and would crowd out better features.
PICKS_BY_VIEW = (1.5, 0.35, 1.0)
# A column is silent if one useless column in this many would say as much about the target.
SILENT_ODDS = 100
# A candidate that reads a silent column must clear this many times the noise floor.
SILENT_FLOOR_FACTOR = 2
# Picking stops with this share of a residual left, since the rest is rounding.
EXPLAINED = 0.001
# A second formula of the same columns must explain this share of the target's variance.
LEAST_FOR_A_VARIANT = 0.005
# At this squared rank correlation, two formulas are one to a tree.
SAME_ORDER = 0.998
# A candidate's gain counts times its readability, to this power for each unit of the user's
# `interpretability` and at most to the second: 1 by default.
READABILITY_POWER, MOST_POWER = 50, 6
# Where the names say nothing, the grade of arithmetic is a guess. Up to a power of 1, its
# readability is then taken to be this for each column, constant and operator.
UNNAMED_PART = 0.9
# It also counts times this for each column, constant and operator in it.
LENGTH_DISCOUNT = 0.995
# A linear model gets no feature of which its columns leave only this share of the variance. Of a
# target mean they must leave more, or what it adds is mostly the noise of cross-fitting.
OWN_OF_A_LINE, OWN_OF_A_MEAN = 1e-6, 0.05
# A linear fit is not trusted if one row holds this share of the candidate's spread, unless it
# explains the second share of all that is left.
ONE_ROW_SHARE, EXACT_FIT = 0.1, 0.8

# Steady features, for a linear model

# A candidate's gain counts times this for each of its operators, so that the plainest twin wins.
USUAL_PLAINNESS = 0.85
PLAINNESS = {
    **dict.fromkeys(("log", "add", "one_hot", "is_missing", "cell", "target_mean"), 1.0),
    **dict.fromkeys(("above", "divide", "and"), 0.65),
    **dict.fromkeys(("multiply", "square", "group_ratio"), 0.45),
    **dict.fromkeys(("or", "sqrt", "inverse", "cube", "abs_diff", "min", "max"), 0.2),
    **dict.fromkeys(("count", "group_mean", "group_deviation", "group_spread"), 0.2),
}
# Also times these: for a feature or a landmark inside it, a key beyond the first, and the table's
# last column beside its first. A hinge counts times its knot's roundness, to the last power.
FURTHER_STEP, FURTHER_KEY, LAST_COLUMN, ROUNDNESS_POWER = 0.45, 0.6, 0.6, 0.22
# They count to this power, so that a plain stand-in loses to a formula that gains a third more.
PLAINNESS_POWER = 0.3
# Those factors discount no more than this much of a gain, so that an exact law beats a plain curve.
MOST_DISCOUNTED = 0.3
# They are waived where the features gain this much, and half as many others would do as well.
GAIN_OF_A_LAW = 1.0
# A feature must cut the error by this share, and give the second share of what all features cut.
# Both are divided by its factor to the third power.
LEAST_STEADY_CUT, SHARE_OF_ALL_CUTS, PRICE_OF_ODDNESS = 0.0004, 0.005, 0.25
# Luck must give a gain as large to one of the candidates like it only once in this many rounds.
STEADY_ODDS = 6
# This share of the resamples must choose it. One that fewer chose comes after those, and must gain
# this many times as much.
LEAST_RECURRENCE, PRICE_OF_RARITY = 0.4, 1.3
# A shorter list replaces a longer one, unless the model loses this many standard errors by that.
EVIDENCE_AGAINST_STEADY = 1.0

# Selecting

# With RMSE and trees, a miss of over this many times the baseline's mean miss is not squared.
HUGE_MISS = 2.5
# A feature must earn this share of the error; and twice the features, this share more gain.
FEATURE_COST, DOUBLING_COST = 0.0002, 0.01
# Where a whole shortlist fails, this many of its first get a trial of their own.
SINGLES = 2
# Where a shortlist costs this many standard errors, this many of its most used are tried for blame.
EVIDENCE_OF_HARM, SUSPECTS = 2.0, 3
# No more features than this may read one column of text.
MOST_FROM_A_TEXT = 8
# Up to this `max_features`, the features compete for each place.
FEW_PLACES = 3
# The standard errors that the score must lose without a feature, for it to stay. One that the
# graph gave was not picked from thousands for its luck, and needs fewer.
EVIDENCE_TO_STAY, EVIDENCE_FOR_KNOWN = 1.0, 0.0
# Beside windows it needs more, since one period's rows rise and fall together.
EVIDENCE_BESIDE_WINDOWS = 2.0
# It must also cut the error by this share, times the user's `interpretability` up to the second
# figure, times the square of what its readability lacks: by default 0.02% at 0.9, and 0.5% at 0.5.
PRICE_OF_OBSCURITY, MOST_PRICED = 1.0, 0.04
# Where the names mean something, a feature below this readability seldom makes sense. It pays this
# many times its shortfall more: by default 1.5% in all at 0.5, and 3.5% at 0.3. A law still stays.
MAKES_SENSE, PRICE_OF_NONSENSE = 0.62, 4.0
# One that the user gave has passed no screen. With this many, under one useless one in 20 stays.
EVIDENCE_FOR_GIVEN = 1.5
# The share of a time limit that is left for taking out the features which earn no place.
TIME_TO_PRUNE = 0.2
# Columns that hold more of the importance than this are not worth a try at dropping.
IDLE_COLUMNS = 0.3
# The standard errors by which dropping columns must help, for validation to be asked about it.
EVIDENCE_TO_DROP = 1.5

# The standard errors by which the raw time must help on later rows, for the model to be given it.
EVIDENCE_FOR_TIME = 2.0

# Choosing the terms of a readable model

# A term needs this much evidence, in nats, and a formula this share of the luckiest of its like's.
EVIDENCE_FOR_A_TERM, LUCK_OF_TERMS = 0.6, 0.85
# A column must also cut the error by the first share. A formula pays a feature's price, and for
# each doubling in length the second share if the graph knows it, or else the third.
TERM_COST, KNOWN_TERM_COST, FOUND_TERM_COST = 0.0001, 0.001, 0.0035
# Where a model explains little, those are shares of this many times what it explains.
WEAK_MODEL = 3.0
# While terms are chosen, a miss of over so many standard deviations weighs less, on at most this
# share of the rows.
WILD_MISS, WILD_ROWS = 4.0, 0.002
# Effects multiply if that cuts the error by this share.
WORTH_A_LINK = 0.01
# A term pays this much evidence, times the log of how seldom the resamples chose it.
PRICE_OF_UNSTEADINESS = 2.0
# The shares of a time limit that are left for the comparison with LightGBM, and for the last fit.
TIME_TO_PRICE, TIME_TO_FIT_TERMS = 0.55, 0.35

# Validating

# The share of a fold's time that is left for scoring what its search found.
TIME_TO_VALIDATE = 0.25
# With `time`, a gain must show over this many periods, each after a search of its own past.
PERIODS = 3
# The standard errors of gain needed to keep features. Useless ones cost a little, so few reach it.
EVIDENCE = 1.0
# Or any gain will do, where selection saw this many: a few rows can hide a large gain.
EVIDENCE_IN_SELECTION = 2.0
# The standard errors by which columns must harm the model that has the features, for them to go.
EVIDENCE_OF_HARMFUL_COLUMNS = 2.0
# With `time`, a loss of this many standard errors in the latest period outweighs any earlier gain.
# With windows, the loss must be this many times the gain of all periods.
EVIDENCE_OF_DECAY, DECAY_OF_WINDOWS = 0.5, 2.0
# Short of that, periods may differ widely, if all rows together gain this many standard errors.
EVIDENCE_OF_ROWS = 2.0
# The standard errors by which predictions must follow the target for any gain to count.
EVIDENCE_OF_SIGNAL = 2.5
# A model that is fitted again on all rows gains a little more or less than the one scored, which no
# test rows can show. The interval allows for a standard error of this share of the gain.
REFIT_ERROR = 0.15
# No more folds are run once the gain is this many half-widths of its interval above 0, or below.
CLEAR_GAIN, CLEAR_LOSS = 1.5, 0.5
# Less is enough where two separate searches have shown it.
CLEAR_GAIN_TWICE = 1.0
# To stop at a clear gain on fewer rows than this would be to report the luckiest fold.
CLEAR_ROWS = 100
# From this many rows, a first fold that finds nothing ends the search. On fewer, one fold can miss
# even a strong feature by luck.
FAIR_TABLE = 1_000
# From this many rows, two folds are usually enough, and a clear first one's features are kept.
AMPLE_TABLE = 2_500
# From this many rows, one hold-out is usually enough.
LARGE_TABLE = 10_000
# More folds follow all the same, if a refused gain may be a cut in error of this share.
WORTH_MORE_FOLDS = 0.015

# The interval of a search. These decide nothing, and `benchmarks/honesty.py` measures them.

# A gain that ended validation early was more often lucky than not. The interval reaches this share
# further down.
LUCK_OF_STOPPING = 0.25
# A model that is fitted on all rows may learn this share of a gain by itself. On more than so many
# rows the share falls with their root, and it is less where the features explain most of the error.
GAIN_LEARNT, SMALL_TABLE = 0.8, 600
# A loss is mostly one search's bad luck, and another search repeats this share of it.
LOSS_REPEATED = 0.25
# Where no gain is confirmed, another search may still gain or lose this share of the error, over
# the root of the rows: 0.5% on 900 rows.
UNFOUND_GAIN = 0.15

# Splitting, which comes before all of these

# Rows are split by owner, or in time, if the error on new owners or later rows is higher by this
# many standard errors, and by this share. Owners that no id names are less sure, and need more.
EVIDENCE_TO_SPLIT = 2.5
RISE_FOR_IDS, RISE_FOR_LIKE_ROWS, RISE_FOR_DRIFT = 0.02, 0.05, 0.03
