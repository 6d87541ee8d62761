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
    "augmentation": "Each method with and without an auxiliary view from the other: mean and "
    "standard deviation over runs. Keeping the best reported score, as the paper does, "
    "flatters it.",
    "components": "Left: each component's correlation on held-out rows; filled if p ≤ 0.05. Right: "
    "the share of each view's standardised variance that a component adds to those before it.",
    "loadings": "The features that correlate most with each component, with the range of 90% of "
    "bootstrap refits. Filled if it is a driver: one that follows the other views on held-out "
    "rows, with false discoveries controlled.",
}

PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>commonview report</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 68rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word; }
h2 { border-bottom: 1px solid #ccc; margin-top: 2.5rem; }
a { color: #0063a6; }
.findings { background: #f2f6fa; padding: .2rem 1.2rem; border-radius: 6px; }
.wide { overflow-x: auto; margin: 1.5rem 0; }
table { border-collapse: collapse; font-size: .85rem; font-variant-numeric: tabular-nums; }
caption { text-align: left; font-weight: 600; padding-bottom: .4rem; white-space: nowrap; }
th, td { text-align: left; padding: .25rem .7rem; border-bottom: 1px solid #ddd; }
td { white-space: nowrap; }
figure { margin: 2rem 0; }
img { max-width: 100%; }
figcaption, footer { color: #555; font-size: .9rem; }
pre { background: #f4f4f4; padding: .7rem; overflow-x: auto; }
</style>
</head>
<body>
<h1>What the views have in common</h1>
<section class="findings">
{% for study in studies %}
<h3><a href="#{{ study.name }}">{{ study.title }}</a></h3>
<ul>{% for line in study.findings %}<li>{{ line }}</li>{% endfor %}</ul>
{% endfor %}
</section>
{% for study in studies %}
<h2 id="{{ study.name }}">{{ study.title }}</h2>
<p>{{ study.data }}</p>
{% if study.remarks %}
<ul>{% for line in study.remarks %}<li>{{ line }}</li>{% endfor %}</ul>
{% endif %}
{% for caption, table in study.tables %}
<div class="wide"><table>
<caption>{{ caption }}</caption>
<tr>{% for name in table.columns %}<th>{{ name }}</th>{% endfor %}</tr>
{% for row in table.itertuples(index=False) %}
<tr>{% for value in row %}<td>{{ value | cell }}</td>{% endfor %}</tr>
{% endfor %}
</table></div>
{% endfor %}
{% for line in study.notes %}<p>{{ line }}</p>{% endfor %}
{% for image, caption in study.figures %}
<figure><img alt="{{ caption }}" src="data:image/png;base64,{{ image }}">
<figcaption>{{ caption }}</figcaption></figure>
{% endfor %}
{% if study.models %}
<p>Models fitted on all rows are in <code>{{ study.folder }}/models/{{ study.name }}/</code>.
To embed new samples, give one file for each view that you have:</p>
<pre>commonview embed {{ study.models[0][0] }}
{{- " --method " ~ study.models[0][1] | quote if study.models[0][1] }}
{%- for view in study.views %} {{ view | quote }}=FILE{% endfor %}
{{- " --covariates FILE" if study.covariates }} --output new.csv</pre>
{% endif %}
<p>The numbers are in <code>{{ study.folder }}/tables/{{ study.name }}/</code>.</p>
{% endfor %}
<footer>commonview {{ version }}</footer>
</body>
</html>
"""
