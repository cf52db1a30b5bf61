"""Every number that decides a statistical verdict, with its derivation or its calibration.

Numbers that only spend a budget, such as lengths and counts of runs, stay with the plan that uses them. The
two error rates are `FALSE_PASS` in `statistics/decision.py` and `FALSE_ALARM_BUDGET` in `core/suite.py`.
"""

# The p of the theorems, which every agent is told. A claim may fail in this share of runs.
FAILURE_PROBABILITY = 0.05
# A check takes a first look, and a second if that decides nothing. The looks share its error rates.
LOOKS = 2

# An agent has learned an MDP once its regret is at most this share of uniform play's. With two actions, it
# has then taken the wrong one in an eighth of its episodes.
LEARNED = 0.25
# The regret allowed on the easiest MDPs to an agent that has no rule and states no bound. An agent that
# always errs there exceeds it after about a million episodes or steps. The papers' agents stay below a tenth
# of it at the published constants.
DEFAULT_BOUNDS = {
    "episodic": "10*sqrt(H^4*S*A*T*iota)",
    "discounted": "40*sqrt(S*A*T*iota)/(1-gamma)^2",
}
# A run has stopped losing once the regret of its last three quarters is at most this share of uniform play's.
# One wrong action that is kept in any of 20 states and stages costs more.
STOPPED_LOSING = 0.05
# A run that has not is stuck if it loses at least this share of what it lost in the window four times
# earlier. Regret like sqrt(K) gives 1/2, and linear regret 1.
FLAT = 0.9
# The default bound fails only runs whose loss has fallen less than this. UCB-Hoeffding with 500 times the
# published constant falls faster, at the length at which it meets that bound.
VERY_FLAT = 0.99
# Regret is plainly linear if runs are stuck, by `FLAT` and `STOPPED_LOSING`, at this multiple of the agent's
# `expected_burn_in`. Regret like sqrt(K) has lost 1/4 of uniform play's at the end of a burn-in B, so from
# K/4 to K it loses the share sqrt(B / K) / 6 of it. That is 0.03 at K = 32 B, and below `STOPPED_LOSING`.
# The window of `FLAT` also begins at 2 B there, where such a loss halves from one window to the next. So a
# sound agent is stuck only if B is too small by over 32 / 4 = 8: one more power of S, A or H than it assumes.
PLAINLY_LINEAR = 32
# They must also exceed this, the least order that any agent has on stationary MDPs. It spares an agent that
# explores at a steady rate of about 1 / sqrt(K). S counts the states that can be reached.
LINEAR_FLOOR = "sqrt(H*S*A*T*iota)"
# The chance that the sum of gaps, by its own noise, counts against a bound that the papers' regret keeps.
# It is added to p, and is small beside it.
ALLOWANCE_RISK = 0.001

# The steepest slope of regret / sqrt(iota) against K. It is halfway from 1/2 to explore-then-commit, whose
# K^(2/3) comes out at 0.64 on this scale.
SQRT_LIMIT = 0.57
# The steepest slope of regret / log T, or of switches / log K. An optimistic agent's n wrong actions have a
# local slope of about sqrt(n / K), which is near this at 4 times its burn-in and half of it at 16 times.
LOG_LIMIT = 0.15
# So growth can fail `regret.log` only from this multiple of the burn-in on.
SETTLED = 16
# Over a factor of 256 in K, the tries of a bad action grow like a power if they grow by more than this. The
# square of log K grows by 2.25 from K = 2^16, and K^0.2 by 3.
MORE_TRIES = 3
# The power of K that too few tries imply must exceed a limit by this. Thompson sampling lies at 0, with a
# standard error of 0.05 over 48 runs, and its lower-order terms add up to 0.1.
TRIES_MARGIN = 0.15
# At lengths that can be run, one more sqrt(iota) adds about this much to a slope.
SPARE_SLOPE = 0.03
# On the lock, Theorem 3.1 of Yang et al. gives H^6 / Delta_min = H^5. One more power is the margin.
HORIZON_THEOREM, HORIZON_LIMIT = 5, 6
# On shorter locks that margin could hide exponential growth: 2^H has the slope 6 from H = 6 to 12.
LONG_LOCK = 16
# A polynomial has one slope at every H, whereas that of an exponential doubles with H. So a slope above the
# limit fails only if it has risen by this much since the shorter locks, or is twice the limit.
RISING_SLOPE = 2
# UCB2 makes at most about 14 H^3 S A log K updates at H = 1, and fewer at any other H.
MOST_SWITCHES = 20

# Q has come down once Q - Q* is at most this share of the distance from Q* to the largest possible value.
# Runs in which it has not say little about optimism.
CAME_DOWN = 0.25
# Estimates of the value at which Q settles are believed if the largest is within this factor of the least.
# Those of a sound agent, whose Q settles on Q*, shrink at least twofold from one length of run to the other.
STEADY_LIMIT = 1.3
# Over a factor of 16 in time, the noise of any average that keeps learning falls fourfold, with a standard
# error of a fifth. It persists if it falls by less than this, which is 4.5 standard errors away.
LEAST_QUIETING = 1.6
# An action that is this near the best Q counts as tied with it by rounding. It is the default of NumPy's
# `isclose`, and a hundred times the precision of float32.
NO_SHORTFALL = 1e-5
# A bonus of fewer standard errors than this is exceeded by the noise in a sixth of all updates.
LEAST_BONUS = 1
# The most that Q - Q* may end at in `optimism.convergence`. It is half of the least that a wrong value at
# the terminal state adds on that check's MDP.
CONVERGED = 0.25

# A claim that is limited to fewer episodes than the first of these is left to real runs. Below the second,
# it needs no test of late states, and a wide bonus has not run out: only too little exploration counts.
LEAST_JUMPED, WITHIN_RUNS = 2**20, 2**24
# The m of a measured rate m / t must grow like H if it exceeds this. Up to 3, it may be a plain mean's.
RAISED_RATE = 3.5
# An action must still be tried when it lies fewer standard errors behind than this. One that is given up at
# z, after n tries, costs a mean regret of about Phi(-z) K / sqrt(n). That is of order sqrt(K) only if z^2 is
# log(K / n), which is at least 2.8^2 in the late states. A tenth is spared for the rival's own bonus.
LEAST_BEHIND = 2.5
# A sign in a late state must last for this many readings, over which the visits grow sixteenfold. One low
# reading can be the end of a stage, or a restart.
LASTING = 3
# A table has stopped if it has not fallen over this many readings, far more than a lazy agent's stage.
STALLED_READINGS = 3
# Jumps round Q by up to 2^34 * 2^-52 = 4e-6 of its size. A difference from Q* counts from this share of H on.
JUMP_ROUNDING = 1e-5
# A table has been moved by the jumps if its excess fell by this factor. The few hundred periods that are
# really played bring it down at most fivefold.
MOVED_BY_JUMPS = 8
# Q follows a late run of bad outcomes if it falls by this share of their distance from the mean. A mean falls
# by 15/16, and one that was last worked out at a quarter of the visits by 3/4.
FOLLOWS = 0.5
# Needless wrong actions die away if, late in a run, they are this share of what their early trend gives. The
# trend is followed as far as it still gives 32 of them, of which 4 or fewer come by chance once in 10^9.
DIES_AWAY = 1 / 8
# The standard errors at which an action is given up are measured in steps of sqrt(2). They must not fall by
# three steps at a long horizon. From H = 4 to 64, Hoeffding's bonus loses one and sqrt(H) loses five.
LOWER_LEVEL = 2**-1.25
# After jumps, each count and sum must be within this factor of a real run's. One that was left behind is off
# by 8 or more, whereas the count at which a lazy agent last planned may be off by 2.
JUMPED_COUNTS = 3
# The table may differ from the real run's by this share of how far that has moved. A lazy agent that has just
# planned, where the real one last did at half the count, differs by up to 0.2.
JUMPED_TABLE = 0.25
# A posterior whose variance is k times too small leaves the better action untried for exp(k z^2 / 2) episodes
# with the probability exp(-z^2 / 2). The mean regret is then K^(1 - 1/k), which is `LOG_LIMIT` at this k.
NARROW_POSTERIOR = 1 / (1 - LOG_LIMIT)

# The tries of a bad action have settled once the history is this many times as long. The rival's own bonus is
# then 1/32 of the gap, and changes them by 6%.
GIVEN_UP = 1024
# From K = 2^60 to 2^480, the tries of a bad action may grow like this power of log K. Those that go with
# log(K / n), as in MOSS, reach 1.1 there. The power 1.5 of log(S A T / p) comes out at 1.4.
LOG_POWER = 1.2
# Over the lengths that jumps pass through, they may grow like this power. Restarts at doubling times give 2,
# and log(K / n) gives 1.3.
RESTART_POWER = 1.4
# Each time that K is squared, (log K)^m grows by 2^m, and a power of K by the square of its last factor. The
# tries are taken for a power if one factor exceeds the first of these, which is m = 7. They are so too if the
# last factor exceeds the second, and the first factor times the third. K^0.015 log K does that.
SUDDEN_STEP, POWER_STEP, STEEPENING = 128, 8, 4
# Tries of order K^a / gap^b make the worst regret K^(1 - (1 - a) / b). A bonus has b = 2, where any a > 0 is
# too much. Exp3 has a = 1/2 and b = 1. The tries are those of a bonus from this b on.
BONUS_GAP_POWER = 1.75

# An action is given up if the agent wishes for it in at most this share of its choices. A calibrated sampler
# does so from 1.15 standard errors on.
SEEN_GIVEN_UP = 1 / 8
# A leap has moved an agent's choices if it then resolves this gap, in standard deviations. The few hundred
# periods that are really played leave a standard error ten times as large.
LEAPT_GAP = 2**-8
# The finest gap that an agent must resolve, in standard deviations. It is just above `NEGLIGIBLE`.
FINEST_GAP = 2**-24
# A fixed tolerance for ties need only resolve this one. It is the least power of two that the default of
# `np.isclose`, a share of 1e-5 of Q, resolves in every script.
UNTIED_GAP = 2**-15
# The least gap that is resolved may shrink by this factor less than 1 / sqrt(K) does. The logarithms of a
# bonus take 2, and the luck of a sampler 2. A tolerance of K^-0.38 is then still seen.
SPARE_RESOLUTION = 8
# A sampler's tries are measured if its wish changes in at least this share of the choices that are watched.
LEAST_CHANGES = 1 / 50
# A bandit has been learned in the jumps once the history is this many times as long as the wrong tries.
LEARNED_IN_JUMPS = 64
# A term in a bonus fades if the drops of the margin shrink by a ratio below the first of these, as the 1/2 of
# a term like 1 / n does, and two such ratios differ by less than the second.
FADING_RATIO, STEADY_RATIO = 0.75, 0.02
# The noise of an average has a normal tail once it has had this many visits for each unit of its swing.
NORMAL_VISITS = 512
# A margin in standard errors doubles from one reading to the next while Q stands still, and stays level once
# Q follows a bonus. Above this factor, it says nothing about the bonus.
STANDING_STILL = 1.8

# The lag at which a gamble is given up must not fall by this factor in a stranger task. It is measured to
# within sqrt(2), so a fall by 2.5 to 3.5 is seen. From 2 to 64 actions, 1 / sqrt(A) falls by 5.7.
LESS_PATIENCE = 2.5
# The lag after very many tries is taken to be distorted by a tolerance for ties if it exceeds that after
# fewer by this factor. That is more than one step of sqrt(2), in which both are measured.
DISTORTED_LAG = 1.5
# From K = 2^240 to 2^480, forced tries may grow by 2 to this power beyond the claimed power of K. Each
# logarithm takes 1, and so does the measurement. K^0.02 takes more.
SPARE_LOGARITHMS = 4
# A sampler without a bonus wishes for an action that is behind in at most half of its choices. One that does
# so in this share has a bonus.
MOSTLY_TRIED = 3 / 4
# At this multiple of the lag at which a sampler gives up, it wishes for the action in about 3% of choices.
# With a variance that grows like log K, that is 25% at K = 2^480.
WIDER_NOISE = 2
# Its noise widens with K if that share grows by more than this factor, and ends above `SEEN_GIVEN_UP`.
MORE_WISHES = 2
# Two unlike routes must be told apart at this many times the gap at which two like ones are, times the
# horizon. The bonuses of the two routes may then differ by many times the whole bonus at H = 2.
UNLIKE_ROUTES = 32

# A fixed number this small, or this near to 1, is a guard against rounding. It is NumPy's absolute tolerance.
NEGLIGIBLE = 1e-8
# One below this is finer than the gaps on which regret is decided. It is p, which agents are told.
SMALL = 0.05
# One from this on is a sample size or a resolution. The factors in published bonuses are smaller.
LARGE = 100
# A small number is tried at this size instead, over twice the gap of the bandit that it is tried on.
AMPLIFIED = 0.5
# It does harm if it then leaves the table off by this much. Chance moves an entry by about 0.03 there.
LASTING_ERROR = 0.1
# A quantity grows with a size if it does so at least like this power of it. The largest of n Gaussian draws
# has a power below 0.1, and a bonus falls with 0.5.
GROWS = 0.2
# A term grows like H from this power on. From H = 16 to 64, H - h has 0.93 and H^(3/4) has 0.75.
LIKE_H = 0.85
# An added term may be a bonus if it ends below this share of its largest value. One like 1 / sqrt(n) is below
# it from the third visit on.
SHRUNK = 0.6
# A term that falls with a power of the visits between these is the leading one of a bonus, like 1 / sqrt(n).
# The first is halfway to a term like 1 / n, and the second is clear of one that hardly falls.
LEADING_POWERS = (-0.75, -1.5 * GROWS)
# Logarithms that are scaled by 1e-8 leave about 1e-4 of a bonus, so a bias counts only above this.
TRACE_OF_BONUS = 1e-3
# An error of the table lasts if it is the same to within this share after four times as many steps. One that
# falls like 1 / sqrt(n) would halve.
SAME_ERROR = 0.05
# A bias gains on the bonus if its share of it grows by this factor over a fourfold size. A mellowmax, whose
# bias is log A, gives 1.27 from A = 32 to 128. A share like S / (S + 1), which levels off, gives 1.02.
BIAS_GAINS = 1.15
# Two routes differ by this, which is 1% of what they pay. A slack of 8 / sqrt(K) is below it at K = 2^24.
CLOSE_GAP = 0.0035
# The waits between updates grow in proportion to the time if they grow by this while it grows eightfold.
# Stages that begin at 10 visits and grow by a tenth give 4.5, and waits like the root of the time 2.8.
GEOMETRIC_WAITS = 3.3
# With its logarithms held fixed and its constant term cancelled, a bonus must grow like this power of H. From
# H = 64 to 1,024, H - 1 and sqrt(H (H + 1)) have powers within 0.001 of 1.
FULL_POWER = 0.98
# A rule's bonus begins to be too thin where it is below this many times its targets' range over the root of
# their number. That is three standard errors of a fair coin.
THIN_BONUS = 1.5
# A power of H below this may belong to one term of a Bernstein bonus, beside another that has the variance.
HALF_POWER = 0.6
# A bonus shrinks with S or A if it falls like this power of it from 64 to 256, and no more slowly than
# `STILL_FALLING` times its power before. 1 + 8 / A has the power 0.06 there, a third of that before.
FALLS, STILL_FALLING = 0.08, 0.7
# It shrinks with the successors if it is this many times smaller at 64 than at 2. The visits of the two runs
# can differ by a factor of 2.
THINNER = 2.2
# A condition is no guard if its operand is a count that stays above this.
FAR = 8
# A factor from this size on is tried at 1, since those in a Hoeffding or Bernstein bonus are smaller.
LARGE_FACTOR = 8
# A number creeps towards a bound if no run moves it by this share of the distance that is left.
CREEPS = 0.25
# Two counts differ by more than chance at this many standard errors, which happens once in 30,000 times.
BEYOND_CHANCE = 4
# Bad actions have been tried evenly if the least count is this share of the largest, in a stretch that holds
# at least `EVEN_STRETCH` of their tries.
EVENLY, EVEN_STRETCH = 0.9, 1 / 3
# A table stays above Q* because of a branch if it is so many `LASTING_ERROR` too high with it, and within the
# second number of them without it.
STAYS_HIGH, COMES_NEAR = 3, 2
# Two chains are told apart once the wrong one has had no more than this share of all episodes.
WRONG_CHAIN = 0.3
# A bonus of H / sqrt(n) at each stage gives that time this slope in H. A rise up to it ends a warm-up.
USUAL_CHAIN_SLOPE = 2
# High labels are neglected if they get less than this share of the tries. A bonus that falls with the square
# root of an action's number gives 0.35, and one that ignores the number gives 1.
FEWER_TRIES = 0.6
# The runs of an audit exercise both sides of a threshold up to these sizes. The longest runs have 64 times
# as many episodes. Up to the other sizes there are MDPs with noise on which Q comes down.
EXERCISED = {"episodes": 2**16, "horizon": 4, "states": 8, "actions": 8}
# No run gets this far, so a threshold here stands for infinity. Counts in float64 stop at 9e15.
UNREACHABLE = {"episodes": 1e15, "horizon": 1e8, "states": 1e15, "actions": 1e15}

# In an agent's own lemma, a margin or a change of at most this share of H counts as none. It is a thousand
# times what is allowed for rounding, so that a lemma's own tolerance is not taken for a margin.
NO_MARGIN = 1e-6
# A noise term has a mean if that exceeds this share of its largest value, or of 1. Rounding leaves about
# 1e-16, or 1e-10 in a difference of two sums over a million steps.
NO_BIAS = 1e-9
# A noise term passes only after a history of this many episodes, or steps. At the published constants, an
# agent needs about 5,000 episodes to tell two actions apart at H = 2, and a bias may begin only then.
NOISE_REACH = 10_000

# An upper bound may be approached from below, so at small sizes an exponent can lie above the theorem's:
# only H - 1 stages and A - 1 actions have a gap.
EXPONENT_MARGIN = 0.5
# The exponent in H of Bernstein's regret over Hoeffding's: halfway from the theorems' -1/2 to no gain.
BERNSTEIN_LIMIT = -0.25
# The exponent in 1 / Delta_min: a quarter of the way from the theorems' 1 to the 2 of the burn-in.
GAP_LIMIT = 1.25
# A margin Q - Q* is heading below 0 if it falls by this share over a fourfold size of the MDP, and by so much
# more than over the sizes before. The noise of one run is about 0.03. A bonus that ignores iota shows a
# steady fall of about 0.06, and no rise.
MARGIN_FALL, MARGIN_FALL_RISE = 0.08, 0.04
# The time to learn two plain chains may be exponential in H if its slope has risen by this much. Rounding to
# the stages of a lazy agent, or a term of the next higher degree, adds less.
CHAIN_RISE = 0.6
# A slope in H above this is taken for an exponential even if it has not risen. It is twice the limit, which
# leaves room for a warm-up of a high degree.
EXPONENTIAL_SLOPE = 2 * HORIZON_LIMIT
