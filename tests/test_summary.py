import csom


def test_a_fitted_map_shows_its_facts_and_picture_as_safe_html(rng):
    som = csom.SOM((3, 5), "hexagonal", decay=lambda start, end, progress: end)
    assert som._repr_html_() is None
    page = som.fit(rng.random((40, 2)))._repr_html_()
    assert "Hexagonal(3, 5)" in page
    assert "data:image/png;base64," in page
    assert "&lt;lambda&gt;" in page


def test_a_given_codebook_has_no_training_to_show():
    assert "sigma" not in csom.SOM.from_codebook([[0.0], [1.0]], (1, 2))._repr_html_()
