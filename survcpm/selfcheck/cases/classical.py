"""The log-rank test, and the classical tests of an observed outcome."""

from survcpm.selfcheck.declaration import EXACT, FITTED, LIFELINES, SCIPY, SURVIVAL, Case, Check


def _logrank(title: str, data: str, formula: str, rho: int = 0) -> Case:
    return Case(
        title=title,
        data=data,
        source=SURVIVAL,
        tolerance=EXACT,
        ours=f"test = sc.logrank({formula!r}, d, rho={rho})",
        theirs=f"test <- survdiff({formula}, d, rho = {rho})",
        checks=[
            Check(
                "χ², its degrees of freedom and p",
                "test.statistic, test.df, test.pvalue",
                "c(test$chisq, length(test$n) - 1, test$pvalue)",
            ),
            Check(
                "Observed and expected events",
                "test.table()[['observed', 'expected']].T",
                "list(rowSums(cbind(test$obs)), rowSums(cbind(test$exp)))",
            ),
            Check(
                "The rows used and left out",
                "test.nobs, test.dropped",
                "c(sum(test$n), test$na.action - 1)",
            ),
        ],
    )


CASES = [
    _logrank("Log-rank test of four groups", "veteran", "Surv(time, event) ~ site"),
    _logrank(
        "Stratified log-rank test", "colon_adtte", "Surv(AVAL, CNSR == 0) ~ TRTP + strata(STRAT1)"
    ),
    _logrank("Peto's weights, with a missing value", "lung", "Surv(time, status == 2) ~ ecog", 1),
    Case(
        title="Log-rank test with late entry",
        data="heart",
        source=SURVIVAL,
        tolerance=EXACT,
        checks=[
            Check(
                "It is the score test of the exact partial likelihood",
                "sc.logrank('Surv(start, stop, event) ~ surgery', d).statistic",
                "coxph(Surv(start, stop, event) ~ surgery, d, ties = 'exact', iter.max = 0)$score",
                difference="survdiff does not take late entry.",
            ),
        ],
    ),
    Case(
        title="Fleming–Harrington weights",
        data="veteran",
        source=LIFELINES,
        tolerance=EXACT,
        ours="def test(p, q): return sc.logrank('Surv(time, event) ~ site', d, rho=p, gamma=q)",
        theirs="""
            from lifelines.statistics import multivariate_logrank_test
            def test(p, q):
                return multivariate_logrank_test(
                    d.time, d.site, d.event, weightings='fleming-harrington', p=p, q=q)
        """,
        checks=[
            Check(
                f"χ² with rho = {p} and gamma = {q}",
                f"test({p}, {q}).statistic",
                f"test({p}, {q}).test_statistic",
            )
            for p, q in [(0, 0), (1, 0), (0, 1), (0.5, 2)]
        ],
    ),
    Case(
        title="Independent groups",
        data="ozone",
        source=SCIPY,
        tolerance=EXACT,
        ours="def both(test): return test.statistic, test.pvalue",
        theirs="""
            from scipy import stats
            calm, windy = (y for _, y in d.y.groupby(d.side))
            groups = [y for _, y in d.y.groupby(d.group)]
            ranks = stats.mannwhitneyu(windy, calm, use_continuity=False, method='asymptotic')
        """,
        checks=[
            Check(
                "Wilcoxon's p, with ties",
                "sc.wilcoxon('y ~ side', d).pvalue",
                "ranks.pvalue",
                difference="We make no continuity correction.",
            ),
            Check(
                "The probabilistic index",
                "sc.wilcoxon('y ~ side', d).effects().estimate.iloc[-1]",
                "ranks.statistic / len(calm) / len(windy)",
            ),
            Check(
                "Kruskal–Wallis χ² and p",
                "both(sc.kruskal_wallis('y ~ group', d))",
                "stats.kruskal(*groups)",
            ),
            Check(
                "Student's t and p",
                "both(sc.t_test('y ~ side', d))",
                "stats.ttest_ind(windy, calm)",
            ),
            Check(
                "Limits of a difference in means",
                "sc.t_test('y ~ side', d).effects()[['lower', 'upper']]",
                "stats.ttest_ind(windy, calm).confidence_interval()",
            ),
            Check(
                "The F test of one-way analysis of variance",
                "both(sc.anova('y ~ group', d))",
                "stats.f_oneway(*groups)",
            ),
            Check(
                "Pearson's χ² and p",
                "both(sc.chi_square('side ~ group', d))",
                "stats.chi2_contingency(pd.crosstab(d.side, d.group))[:2]",
            ),
            Check(
                "Pearson's χ² is the score test of its model",
                "sc.chi_square('side ~ group', d).fit.anova('score').statistic['total']",
                "stats.chi2_contingency(pd.crosstab(d.side, d.group))[0]",
                FITTED,
            ),
        ],
    ),
    Case(
        title="Pairs",
        data="sleep",
        source=SCIPY,
        tolerance=EXACT,
        ours="test = sc.t_test('y ~ drug', d, pair='id')",
        theirs="""
            from scipy import stats
            a, b = d.y.to_numpy().reshape(2, 10)
            ranks = stats.rankdata(d.y).reshape(2, 10)
        """,
        checks=[
            Check("The paired t and p", "test.statistic, test.pvalue", "stats.ttest_rel(b, a)"),
            Check(
                "Limits of the mean difference",
                "test.effects()[['lower', 'upper']]",
                "stats.ttest_rel(b, a).confidence_interval()",
            ),
            Check(
                "The rank difference test is the signed-rank test of pooled ranks",
                "sc.rank_difference('y ~ drug', d, pair='id').pvalue",
                "stats.wilcoxon(*ranks, method='approx').pvalue",
            ),
        ],
    ),
]
