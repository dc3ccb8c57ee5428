from studio.text.compare.excerpt import matching_part

TEXT = "It was late. Dr. Osei locked the door, and walked home along the river."


def test_the_heard_part_is_given_in_the_writers_words():
    assert matching_part(TEXT, "doctor ozay locked the door") == "Dr. Osei locked the door,"


def test_other_words_match_nothing():
    assert matching_part(TEXT, "buy six purple balloons quickly") is None
