"""The same script under lifelines and under `survcpm.lifelines`; and the scikit-learn classes."""

from inspect import cleandoc

from survcpm.selfcheck.declaration import (
    EXACT,
    FITTED,
    LIFELINES,
    RMS,
    SURVIVAL,
    Case,
    Check,
    Tolerance,
)

_OPTIMISER = Tolerance(1e-3, "lifelines' general-purpose optimiser stops short of the maximum.")
_NEWTON = "fit_options={'precision': 1e-16, 'r_precision': 1e-18}"
_TIGHT = "fit_options={'ftol': 1e-15, 'maxiter': 1000}"


def _script(
    title: str, data: str, setup: str, calls: dict[str, str], tolerance: Tolerance = EXACT
) -> Case:
    return Case(
        title=title,
        data=data,
        source=LIFELINES,
        tolerance=tolerance,
        ours=f"import survcpm.lifelines as ll\n{cleandoc(setup)}",
        theirs=f"import lifelines as ll\n{cleandoc(setup)}",
        checks=[Check(claim, call, call) for claim, call in calls.items()],
    )


CASES = [
    _script(
        "KaplanMeierFitter and NelsonAalenFitter",
        "veteran",
        "fit = ll.KaplanMeierFitter().fit(d.time, d.event)",
        {
            "The curve and its band": "fit.survival_function_, fit.confidence_interval_",
            "The event table": "fit.event_table.head(30)",
            "The median's limits": "ll.utils.median_survival_times(fit.confidence_interval_)",
            "Quantiles": (
                "ll.utils.qth_survival_time(0.25, fit), "
                "ll.utils.qth_survival_times([0.2, 0.7], fit.survival_function_)"
            ),
            "The restricted mean": "ll.utils.restricted_mean_survival_time(fit, t=365)",
            "The cumulative hazard": (
                "ll.NelsonAalenFitter().fit(d.time, d.event).cumulative_hazard_"
            ),
        },
    ),
    _script(
        "AalenJohansenFitter",
        "mgus2",
        """
        d = d[:200]
        fit = ll.AalenJohansenFitter().fit(d.time + d.index / 1000, d.cause, 1)
    """,
        {"Incidence, with the ties broken beforehand": "fit.predict([60, 120, 180])"},
    ),
    *(
        _script(
            name,
            "veteran",
            f"fit = ll.{name}().fit(d.time, d.event)",
            {
                "Parameters and errors": "fit.summary[['coef', 'se(coef)']]",
                "Survival, hazard and median": (
                    "fit.predict(90.0), fit.hazard_at_times(90.0), fit.median_survival_time_"
                ),
            },
            _OPTIMISER,
        )
        for name in ("ExponentialFitter", "WeibullFitter", "LogNormalFitter", "LogLogisticFitter")
    ),
    _script(
        "CoxPHFitter",
        "rossi",
        f"fit = ll.CoxPHFitter().fit(d, 'week', 'arrest', {_NEWTON})",
        {
            "The summary table": "fit.summary",
            "Predicted survival": "fit.predict_survival_function(d.head(3), [10, 50])",
            "Partial hazards": "fit.predict_partial_hazard(d.head(5))",
            "The test of proportional hazards, against log time": (
                "ll.statistics.proportional_hazard_test(fit, d, 'log').summary.test_statistic"
            ),
        },
        FITTED,
    ),
    _script(
        "CoxTimeVaryingFitter",
        "heart",
        f"fit = ll.CoxTimeVaryingFitter().fit(\n    d, 'event', id_col='id', {_NEWTON})",
        {
            "The summary table and log-likelihood": "fit.summary, fit.log_likelihood_",
        },
        FITTED,
    ),
    *(
        _script(
            name,
            "rossi",
            f"d = d[['week', 'arrest', 'fin', 'age', 'prio']]\nfit = ll.{name}().fit(d, 'week', "
            f"'arrest', {_TIGHT})",
            {
                "Parameters, errors and AIC": "fit.summary[['coef', 'se(coef)']], fit.AIC_",
                "Predicted medians and means": (
                    "fit.predict_median(d.head(3)), fit.predict_expectation(d.head(3))"
                ),
            },
            _OPTIMISER,
        )
        for name in ("WeibullAFTFitter", "LogNormalAFTFitter", "LogLogisticAFTFitter")
    ),
    _script(
        "lifelines.statistics",
        "veteran",
        """
        a, b = d[d.trt == 1], d[d.trt == 2]
        tests = ll.statistics
    """,
        {
            "The log-rank test": "tests.logrank_test(a.time, b.time, a.event, b.event).summary",
            **{
                f"Four groups, with {name} weights": (
                    "tests.multivariate_logrank_test(d.time, "
                    f"d.site, d.event, weightings={name!r}).summary"
                )
                for name in ("wilcoxon", "tarone-ware", "peto")
            },
            "Every pair of groups": "tests.pairwise_logrank_test(d.time, d.site, d.event).summary",
            "Power": "tests.power_under_cph(100, 100, 0.4, 0.5, 0.7)",
            "Sample size": "tests.sample_size_necessary_under_cph(0.8, 1, 0.4, 0.5, 0.7)",
        },
    ),
    _script(
        "lifelines.utils",
        "veteran",
        """
        utils, few = ll.utils, d.loc[:9, ['time', 'event', 'age']].assign(id=range(10))
        table = utils.survival_table_from_events(few.time, few.event)
        long = utils.to_long_format(few, 'time')
        changes = utils.covariates_from_event_matrix(few[['id']].assign(moved=few.time // 2), 'id')
        start = pd.Series(pd.Timestamp('2020-01-01'), few.index)
    """,
        {
            "Concordance": "utils.concordance_index(d.time, d.karno, d.event)",
            "A life table": "table",
            "Life tables by group": (
                "utils.group_survival_table_from_events(few.age > 60, few.time, few.event)[1:]"
            ),
            "Events from a life table": "utils.survival_events_from_table(table)",
            "Durations from dates": (
                "utils.datetimes_to_durations(start, start + pd.to_timedelta(few.time, 'D'))"
            ),
            "Episodes": (
                "utils.to_episodic_format(few, 'time', 'event', 'id', 100).sort_index(axis=1)"
            ),
            "A time-varying covariate": (
                "utils.add_covariate_to_timeline(long, changes, 'id', "
                "'duration', 'event').sort_index(axis=1)"
            ),
        },
    ),
    _script(
        "Cross-validation",
        "rossi",
        "",
        {
            "Each fold's concordance": (
                "ll.utils.k_fold_cross_validation(ll.CoxPHFitter(), "
                "d[['week', 'arrest', 'age']], 'week', 'arrest', k=3, "
                "scoring_method='concordance_index', seed=1)"
            ),
        },
    ),
    Case(
        title="Where lifelines differs, the drop-in follows R",
        data="rossi",
        source=SURVIVAL,
        ours="""
            import survcpm.lifelines as ll
            tests, d = ll.statistics, d[['week', 'arrest', 'fin', 'age']]
            fit = ll.CoxPHFitter().fit(d, 'week', 'arrest', robust=True)
            plain = ll.CoxPHFitter().fit(d, 'week', 'arrest')
            curves = [ll.KaplanMeierFitter().fit(g.week, g.arrest) for _, g in d.groupby('fin')]
        """,
        theirs="""
            fit <- coxph(Surv(week, arrest) ~ fin + age, d, eps = 1e-11)
            s <- summary(survfit(Surv(week, arrest) ~ fin, d), 29.5)
            g <- rank(sort(d$week[d$arrest == 1])); g <- g - mean(g)
        """,
        checks=[
            Check(
                "Survival at a fixed time",
                "tests.survival_difference_at_fixed_point_in_time_test(29.5, "
                "*curves).test_statistic",
                "with(s, diff(log(-log(surv)))^2 / sum((std.err / surv / log(surv))^2))",
                EXACT,
                "lifelines interpolates Greenwood's sum between the times seen.",
            ),
            Check(
                "The test of proportional hazards, against ranks",
                "tests.proportional_hazard_test(plain, d).test_statistic",
                "colSums(g * resid(fit, 'scaledsch'))^2 / (length(g) * diag(vcov(fit)) * sum(g^2))",
                difference="lifelines ranks tied times by their order in the table. "
                "We give them their mid-rank.",
            ),
            Check(
                "Robust errors with ties",
                "fit.standard_errors_",
                "sqrt(diag(vcov(update(fit, robust = TRUE))))",
                difference="lifelines' score residuals are approximate when times are tied.",
            ),
        ],
    ),
    Case(
        title="The scikit-learn estimators",
        data="veteran",
        source=RMS,
        needs="sklearn",
        ours="""
            import survcpm.sklearn as estimators
            X, y = d[['karno', 'age']], np.rec.fromarrays([d.event == 1, d.time])
            cox = estimators.CPMSurvival(method='efron').fit(X, y)
        """,
        theirs="cox <- coxph(Surv(time, event) ~ karno + age, d, eps = 1e-11)",
        checks=[
            Check(
                "Coefficients and score of CPMSurvival",
                "cox.coef_, cox.score(X, y)",
                "c(coef(cox), concordance(cox)$concordance)",
            ),
            Check(
                "A survival curve of CPMSurvival",
                "cox.predict_survival_function(X[:1])[0]([30, 180])",
                "summary(survfit(cox, d[1, ]), c(30, 180))$surv",
            ),
            Check(
                "Predictions of CPMRegressor",
                "estimators.CPMRegressor().fit(X, d.time).predict(X[:5])",
                "predict(orm(time ~ karno + age, d, eps = 1e-10), d[1:5, ], type = 'mean')",
            ),
        ],
    ),
]
