import numpy as np

import tagmend
from tagmend.encoders.counting import count_words
from tagmend.encoders.prose import Prose

FOOTER = "Subscribe to issue {} of our letter for more"


def counts(text, others=()):
    counted = count_words([text], Prose.fit([text, *others]))
    return dict(zip(counted.terms, counted.matrix.toarray()[0].tolist(), strict=True))


def test_a_title_counts_twice_and_a_lone_line_once():
    assert counts("Fish soup\nadd fish") == {"fish": 3, "soup": 2, "add": 1}
    assert counts("Fish soup") == {"fish": 1, "soup": 1}


def test_links_html_and_dates_are_no_words():
    body = '<a href="https://t.co/x1">see</a> www.two.org &gt; on March 3, 2017 or 2017-03-04'
    assert counts(f"aa\n{body}").keys() == {"aa", "see", "on", "or"}


def test_a_bookmark_keeps_the_words_of_its_one_address():
    assert counts("https://www.python.org/asyncio").keys() == {"python", "org", "asyncio"}


def test_a_template_goes_unless_it_is_most_of_the_text():
    series = [f"title\n{FOOTER.format(number)}" for number in range(5)]
    assert "subscribe" not in counts(f"aa\n{'own words ' * 9}\n{FOOTER.format(77)}", series)
    assert "subscribe" in counts(f"aa\nown words\n{FOOTER.format(77)}", series)


def test_a_passing_mention_says_less_than_a_title_also_after_saving(tmp_path):
    rng = np.random.default_rng(0)
    foods = ["fish", "beef", "tofu", "lamb"]
    texts = []
    tags = []
    for number in range(120):
        main, passing = rng.choice(foods, 2, replace=False)
        texts.append(f"{main} dish{number}\nstir in the {passing} sauce")
        tags.append([str(main)])
    model = tagmend.ChannelClassifier().fit(texts, tags)
    model.save(tmp_path / "model")
    new = ["beef stew\nstir in the fish sauce", "fish stew\nstir in the beef sauce"]
    assert model.predict_tags(new) == [["beef"], ["fish"]]
    loaded = tagmend.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
