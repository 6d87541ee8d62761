"""The report's markup and captions."""

CAPTIONS = {
    "scores": "Each method's score: the mean over runs, with its 95% interval.",
    "complexity": "How fast three measures of the encoders' complexity grow during training, each "
    "scaled to [0, 1] first. The vertical line marks the best epoch by the tracked metric.",
    "samples": "Pairs from the test rows. The two views show different images of the same digit.",
    "embeddings": "Each method's first two components, on held-out rows where there are any. "
    "Raw features are shown by their principal components.",
    "training": "The correlation on training and on held-out rows. A widening gap is overfitting.",
    "subspaces": "Left: the singular values of MCCA's V stacked on PARAFAC2's G, both orthonormal. "
    "If they spanned one subspace, only d would be above 0. Right: the angles between them.",
    "augmentation": "Each method with and without an auxiliary view from the other: the mean "
    "over runs, with its 95% interval. Keeping the best reported score, as the paper does, "
    "flatters it.",
    "components": "Left: each component's correlation on held-out rows; filled if p ≤ 0.05. Right: "
    "the share of each view's standardised variance that a component adds to those before it "
    "or, for GFA, explains on its own.",
    "sample_scores": "All samples, on the model of all rows.",
    "view_scores": "Two views' own scores on each component. The model was fitted on these "
    "samples, so new ones may agree less.",
    "circle": "The correlation circle: up to 150 of each view's features, those that correlate "
    "most with these components. The circles mark 0.5 and 1.",
    "heatmap": "The features that correlate most with the real components, or with the first if "
    "none is real. Rows and up to 400 random samples are ordered by Ward's clustering. Grey is "
    "missing.",
    "metadata": "Each component against the column of the metadata that accounts for most of it, "
    "with up to 12 of that column's classes.",
    "loadings": "The features that correlate most with each component, with the range of 90% of "
    "bootstrap refits. Filled if it is a driver: one that follows the other views on held-out "
    "rows, with false discoveries controlled.",
}

PAGE = """\
{% macro tables(captioned) %}
{% for caption, table in captioned %}
<div class="wide"><table>
<caption>{{ caption }}</caption>
<tr>{% for name in table.columns %}<th>{{ name }}</th>{% endfor %}</tr>
{% for row in table.itertuples(index=False) %}
<tr>{% for value in row %}<td>{{ value | cell }}</td>{% endfor %}</tr>
{% endfor %}
</table></div>
{% endfor %}
{% endmacro %}
{% macro figures(listed) %}
{% for figure in listed %}
<figure{{ " class=print" if figure.for_print }}>
<img alt="{{ figure.caption }}" src="data:image/png;base64,{{ figure.image }}">
<figcaption>{{ figure.caption }}</figcaption></figure>
{% endfor %}
{% endmacro %}
{% macro files(study) %}
{%- for view in study.views %} {{ view | quote }}=FILE{% endfor %}
{{- " --covariates FILE" if study.covariates }} --output new.csv
{%- endmacro %}
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>commonview report</title>
<link rel="icon" href="data:,">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 68rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h2 { border-bottom: 1px solid #ccc; margin-top: 2.5rem; }
a { color: #0063a6; }
ul { padding-left: 1.2rem; }
.findings { background: #f2f6fa; padding: .2rem 1rem; border-radius: 6px; }
.findings li { margin: .3rem 0; }
.wide { overflow-x: auto; margin: 1.2rem 0; }
table { border-collapse: collapse; font-size: .85rem; font-variant-numeric: tabular-nums; }
caption { text-align: left; font-weight: 600; padding-bottom: .4rem; min-width: 20rem; }
th, td { text-align: left; padding: .25rem .7rem; border-bottom: 1px solid #ddd; }
td.name { overflow-wrap: anywhere; min-width: 6rem; }
figure { margin: 2rem 0; }
img { max-width: 100%; }
figcaption, footer, .note { color: #555; font-size: .9rem; }
pre { background: #f4f4f4; padding: .7rem; white-space: pre-wrap; overflow-wrap: anywhere; }
select, input { font: inherit; max-width: 100%; }
.samples, .views { display: grid; gap: .5rem;
                   grid-template-columns: repeat(auto-fill, minmax(min(20rem, 100%), 1fr)); }
.samples > div, .views > div { min-width: 0; }
@media screen { .drawn .print { display: none; } }
@media print { .explorer { display: none; } }
@media (max-width: 40rem) { table { font-size: .72rem; } th, td { padding: .2rem .25rem; }
                            th { overflow-wrap: anywhere; } }
</style>
</head>
<body>
<h1>What the views have in common</h1>
<section class="findings">
{% if failed %}
<p><b>A job failed in these studies, so they have no results: {{ failed | join(", ") }}.</b></p>
{% endif %}
{% for study in studies %}
<h3><a href="#{{ study.name }}">{{ study.title }}</a></h3>
{% if study.question %}<p><i>{{ study.question }}</i></p>{% endif %}
<ul>{% for line in study.findings %}<li>{{ line }}</li>{% endfor %}</ul>
{% endfor %}
<p class="note">Throughout, ± is the half-width of a 95% interval over the folds or seeds.</p>
</section>
{% for study in studies %}
<h2 id="{{ study.name }}">{{ study.title }}</h2>
{% if study.question %}<p><i>{{ study.question }}</i></p>{% endif %}
<p>{{ study.data }}</p>
{% if study.remarks %}
<details><summary>How the data was read and scaled</summary>
<ul>{% for line in study.remarks %}<li>{{ line }}</li>{% endfor %}</ul></details>
{% endif %}
{% if study.components %}
<h3>The components</h3>
{{ tables(study.components) }}
{% for line in study.notes %}<p class="note">{{ line }}</p>{% endfor %}
<p>The plots below show the model that {{ study.leader }} fitted on all rows.</p>
{% endif %}
{% if study.explorer %}
<section class="explorer">
{% if study.explorer.packed %}
<script type="text/plain">{{ study.explorer.packed }}</script>
{% else %}
<script type="application/json">{{ study.explorer.data | tojson }}</script>
{% endif %}
<h4>The samples</h4>
<p><label>Colour by <select class="colour"></select></label>
<span class="note">Point at a sample for its id. {{ study.explorer.notes }}</span></p>
<div class="samples"></div>
<h4>View against view</h4>
<p><label>Views <select class="pair"></select></label>
<span class="note">The model was fitted on these samples, so new ones may agree
less.</span></p>
<div class="views"></div>
<h4>The features</h4>
<p><label>Search <input type="search" placeholder="a feature's name"></label>
<span class="note"><span class="count"></span> A loading is a feature's correlation with a
component; * marks a driver. {{ study.explorer.search_note }}</span></p>
<div class="wide"><table class="found"></table></div>
</section>
{% endif %}
{{ figures(study.model_figures) }}
{% if study.components %}<h3>The methods compared</h3>{% endif %}
{{ tables(study.scores) }}
<p class="note">{{ study.score_notes | join(" ") }}</p>
{{ figures(study.figures) }}
{% for file, captioned in study.predictors %}
<h3>Prediction</h3>
{{ tables(captioned) }}
<p class="note">In each fold, the predictor is chosen anew on the other folds. So its own row is the
one to quote, and the best of the other rows is flattered by being picked.
To predict new samples, give one file for each view that you have:</p>
<pre>commonview predict {{ file }}{{ files(study) }}</pre>
{% endfor %}
{% if study.paragraph %}
<h3>For a paper's methods</h3>
<p class="paragraph">{{ study.paragraph.text }}</p>
<ul class="note">
{% for key, work in study.paragraph.works | dictsort %}<li>{{ work.text() }}</li>{% endfor %}
</ul>
<details><summary>BibTeX</summary><pre>
{% for key, work in study.paragraph.works | dictsort %}
{{ work.bibtex(key) }}
{% endfor %}
</pre></details>
{% endif %}
{% if study.models %}
<p>Models fitted on all rows are in <code>{{ study.folder }}/models/{{ study.name }}/</code>.
To embed new samples, give one file for each view that you have:</p>
<pre>commonview embed {{ study.models[0][0] }}
{{- " --method " ~ study.models[0][1] | quote if study.models[0][1] }}{{ files(study) }}</pre>
{% endif %}
<p>The numbers are in <code>{{ study.folder }}/tables/{{ study.name }}/</code>.</p>
{% endfor %}
<footer>commonview {{ version }}
{{- ", with plotly.js (MIT licence)" if scripts }}</footer>
{% if scripts %}
<script type="text/plain" id="plotly-library">{{ scripts.library }}</script>
<script type="text/javascript">{{ scripts.own | safe }}</script>
{% endif %}
</body>
</html>
"""
