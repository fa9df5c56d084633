from tagmend.data.bags import bag_text, marked_sentence


def test_touching_entities_in_either_order():
    assert marked_sentence("ab\ncd", (0, 1), (1, 2)) == "<h>a</h><t>b</t> cd"
    assert marked_sentence("ab cd", (3, 5), (0, 2)) == "<t>ab</t> <h>cd</h>"


def test_a_bag_holds_each_sentence_once():
    assert bag_text(["one", "two", "one"]) == "one\ntwo"
