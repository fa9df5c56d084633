"""People's answers: how they are stored, and how they find their rows and labels again.

One answer takes these forms:

    Fact      That a row has a tag or hasn't, with what finds the row again. The others wrap it.
    Line      A fact as a decisions file states it. An undecided line only proposes its fact.
    Entry     A fact as a review's journal holds it, given or withdrawn by one reviewer.
    Step      The entries of one key or click, which one undo takes back. The steps in force add
              up to a `Tally`.
    Carried   A fact on its way into a new list, described by its row as that is now.

`match_decisions` reads lines, and puts their facts on the cells of a data set. The result is a
`Decisions`, which a review makes from its tally instead. The models see none of this, but only its
matrix `verified`: +1 for a cell whose tag a person found true, and -1 for one found untrue.
"""
