from filterd.classify.genre_tree import GenreReading
from filterd.classify.programme import ProgrammeGenre


def sure(genre):
    return GenreReading({genre: 0.9, "other": 0.1}, {genre: ("real", genre)})


def follow(*stretches):
    programme, start = ProgrammeGenre(), 0.0
    events = []
    for reading, seconds in stretches:
        events.append(programme.add(reading, start, start + seconds, begins_shot=True))
        start += seconds
    return events


def test_one_odd_shot_changes_its_own_genre_and_not_the_programmes():
    events = follow(*[(sure("football"), 3.6)] * 4, (sure("commercial"), 2), (sure("football"), 3))
    assert {event.genre for event in events} == {"football"}
    assert events[4].shot_path == ("real", "commercial")
    assert events[4].confidence < events[3].confidence


def test_the_programme_follows_within_two_stretches_however_long_the_last_one_ran():
    events = follow(*[(sure("football"), 3.6)] * 1000, *[(sure("news"), 3.6)] * 2)
    assert events[-1].path == ("real", "news")


def test_a_near_tie_does_not_flicker():
    a, b = (GenreReading({"news": share, "tennis": 1 - share}, {}) for share in (0.6, 0.4))
    assert {event.genre for event in follow(*[(a, 3), (b, 3)] * 5)} == {"news"}


def test_what_fits_nothing_is_other():
    torn = GenreReading(dict.fromkeys(["news", "tennis", "cartoon", "cricket"], 0.25), {})
    assert [(event.genre, event.shot_path) for event in follow((torn, 3))] == [("other", ("other",))]


def test_a_stretch_too_brief_to_read_goes_with_the_one_before():
    assert follow((sure("commercial"), 1), (None, 0.05))[1].shot_genre == "commercial"
