"""The public data sets that the documentation uses. Each call returns a fresh DataFrame."""

from importlib.resources import files

import pandas as pd

__all__ = ["colon", "diabetes", "heart", "mgus2", "ozone", "veteran", "wine"]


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
