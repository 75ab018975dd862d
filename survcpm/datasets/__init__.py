"""The public data sets that the documentation uses. Each call returns a fresh DataFrame."""

from importlib.resources import files

import pandas as pd

__all__ = [
    "colon",
    "diabetes",
    "heart",
    "lung",
    "mgus2",
    "ozone",
    "rossi",
    "sleep",
    "veteran",
    "wine",
]


def _load(name: str) -> pd.DataFrame:
    with (files(__name__) / f"{name}.csv").open("rb") as file:
        return pd.read_csv(file)


def colon() -> pd.DataFrame:
    """Deaths in two arms of an adjuvant colon cancer trial, laid out as ADTTE: 619 patients.

    From Moertel and others (1990), by way of R's survival package.

    Returns
    -------
    DataFrame
        - ``USUBJID``: patient.
        - ``PARAMCD``: always ``OS``, overall survival.
        - ``AVAL``, ``AVALU``: time to death or censoring, and its unit, ``DAYS``.
        - ``CNSR``: 0 died, 1 censored. Write ``Surv(AVAL, CNSR == 0)``.
        - ``TRTP``: ``Obs`` (observation) or ``Lev+5FU`` (levamisole and fluorouracil).
        - ``STRAT1``: positive lymph nodes, ``nodes <= 4`` or ``nodes > 4``.
        - ``SEX``: ``F`` or ``M``.
        - ``AGE``: years.
    """
    return _load("colon_adtte")


def veteran() -> pd.DataFrame:
    """The Veterans' Administration lung cancer trial: 137 patients.

    From Kalbfleisch and Prentice (1980), by way of R's survival package.

    Returns
    -------
    DataFrame
        - ``time``: days to death or censoring.
        - ``event``: 1 died, 0 censored.
        - ``karno``: Karnofsky performance score; 100 is best.
        - ``age``: years.
        - ``trt``, ``arm``: the chemotherapy, as 1 or 2 and as ``standard`` or ``test``.
        - ``site``: cell type: ``adeno``, ``large``, ``smallcell`` or ``squamous``.
    """
    return _load("veteran")


def heart() -> pd.DataFrame:
    """The Stanford heart transplant study: 172 start-stop rows for 103 patients.

    From Crowley and Hu (1977), by way of R's survival package.

    Returns
    -------
    DataFrame
        - ``id``: patient.
        - ``start``, ``stop``: the row covers the days (start, stop] since acceptance.
        - ``event``: 1 if the patient died at ``stop``, else 0.
        - ``age``: age at acceptance minus 48 years.
        - ``surgery``: 1 for earlier bypass surgery, else 0.
        - ``transplant``: 1 in a row after the transplant, else 0.
    """
    return _load("heart")


def diabetes() -> pd.DataFrame:
    """Interval-censored times from diabetes to nephropathy: 731 patients.

    From Borch-Johnsen and others (1985), by way of lifelines.

    Returns
    -------
    DataFrame
        - ``low``, ``high``: bounds on the time, in years; equal where it is known exactly.
        - ``male``: 1 for men, 0 for women.
    """
    return _load("diabetes")


def ozone() -> pd.DataFrame:
    """New York air quality, May to September 1973: the 116 days with an ozone reading.

    By way of R's datasets package (``airquality``).

    Returns
    -------
    DataFrame
        - ``y``: ozone, in parts per billion.
        - ``x1``: wind speed, in miles per hour.
        - ``x2``: temperature, in degrees Fahrenheit.
        - ``group``: ``early`` (May, June), ``mid`` (July, August) or ``late`` (September).
        - ``side``: ``calm`` (wind under 10 miles per hour) or ``windy``.
    """
    return _load("ozone")


def wine() -> pd.DataFrame:
    """The bitterness of wine: 72 ratings by nine judges.

    From Randall (1989), by way of R's ordinal package.

    Returns
    -------
    DataFrame
        - ``y``: rating, from 1 (least bitter) to 5.
        - ``x1``: temperature at crushing: 1 warm, 0 cold.
        - ``x2``: 1 if the juice had contact with the skins, else 0.
        - ``id``: judge.
    """
    return _load("wine")


def mgus2() -> pd.DataFrame:
    """The Mayo Clinic monoclonal gammopathy cohort, with competing risks: 1,384 patients.

    From Kyle and others (2002), by way of R's survival package.

    Returns
    -------
    DataFrame
        - ``time``: months to the first event or censoring.
        - ``cause``: 0 censored, 1 plasma cell malignancy, 2 death without it.
        - ``arm``: sex, ``f`` or ``m``.
        - ``age``: years at diagnosis.
    """
    return _load("mgus2")


def lung() -> pd.DataFrame:
    """The North Central Cancer Treatment Group's advanced lung cancer cohort: 228 patients.

    From Loprinzi and others (1994), by way of R's survival package.

    Returns
    -------
    DataFrame
        - ``time``: days to death or censoring.
        - ``status``: 1 censored, 2 died. Write ``Surv(time, status == 2)``.
        - ``age``: years.
        - ``sex``: ``female`` or ``male``.
        - ``ecog``: the physician's ECOG performance score; 0 is best. One is missing.
        - ``weight_loss``: pounds lost in the last six months. 14 are missing.
        - ``centre``: the institution's code. One is missing.
    """
    return _load("lung")


def rossi() -> pd.DataFrame:
    """A trial of financial aid on release from prison: 432 men, followed for a year.

    From Rossi, Berk and Lenihan (1980), by way of lifelines.

    Returns
    -------
    DataFrame
        - ``week``: weeks to arrest or censoring.
        - ``arrest``: 1 arrested, 0 censored.
        - ``fin``: 1 if given financial aid.
        - ``age``: years at release.
        - ``race``: 1 Black, 0 other.
        - ``wexp``, ``mar``, ``paro``: 1 for full-time work before prison, married, and on parole.
        - ``prio``: earlier convictions.
    """
    return _load("rossi")


def sleep() -> pd.DataFrame:
    """Sleep under each of two drugs: 20 rows for ten patients.

    From Cushny and Peebles (1905), by way of R's datasets package.

    Returns
    -------
    DataFrame
        - ``id``: patient.
        - ``drug``: ``a`` or ``b``.
        - ``y``: hours of sleep gained.
    """
    return _load("sleep")
