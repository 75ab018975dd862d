import pytest

from survcpm.kernels.threads import in_pieces


@pytest.mark.parametrize("size", [1, 3, 1000, 10**7])
def test_pieces_cover_the_range_in_order_whatever_the_threads(monkeypatch, size):
    found = []
    for threads in "125":
        monkeypatch.setenv("SURVCPM_THREADS", threads)
        found.append(in_pieces(lambda *piece: piece, size, 10**6))

    starts, stops = zip(*found[0], strict=True)
    assert found[0] == found[1] == found[2]
    assert (*starts, size) == (0, *stops)


def test_an_error_in_any_piece_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        in_pieces(lambda start, stop: 1 / (start - 5), 8, 10**6)


@pytest.mark.parametrize("setting", ["0", "-1", "two", "1.5"])
def test_a_bad_number_of_threads_is_refused(monkeypatch, setting):
    monkeypatch.setenv("SURVCPM_THREADS", setting)
    with pytest.raises(ValueError, match="SURVCPM_THREADS"):
        in_pieces(max, 8, 10**6)
