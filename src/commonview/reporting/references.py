"""The works that the report's methods paragraph can cite."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Work:
    authors: str  # as BibTeX has them
    year: int
    title: str
    venue: str
    volume: str = ""  # none for a conference
    pages: str = ""

    @property
    def cited(self) -> str:
        names = [author.partition(",")[0] for author in self.authors.split(" and ")]
        many = len(names) > 2 or "others" in names
        return f"{f'{names[0]} et al.' if many else ' and '.join(names)} {self.year}"

    def text(self) -> str:
        authors = self.authors.replace(" and others", " et al.").replace(" and ", "; ")
        place = ", ".join(filter(None, [f"{self.venue} {self.volume}".strip(), self.pages]))
        return f"{authors} ({self.year}). {self.title}. {place.replace('--', '–')}."

    def bibtex(self, key: str) -> str:
        kind, venue = ("article", "journal") if self.volume else ("inproceedings", "booktitle")
        fields = {"author": self.authors, "title": f"{{{self.title}}}", venue: self.venue}
        fields |= {"volume": self.volume, "pages": self.pages, "year": str(self.year)}
        lines = [f"  {name} = {{{value}}}," for name, value in fields.items() if value]
        return "\n".join([f"@{kind}{{{key}{self.year},", *lines, "}"])


_JASA = "Journal of the American Statistical Association"
_ICML = "International Conference on Machine Learning"
WORKS = {
    "hotelling": Work(
        "Hotelling, H.",
        1936,
        "Relations between two sets of variates",
        "Biometrika",
        "28",
        "321--377",
    ),
    "kettenring": Work(
        "Kettenring, J. R.",
        1971,
        "Canonical analysis of several sets of variables",
        "Biometrika",
        "58",
        "433--451",
    ),
    "witten": Work(
        "Witten, D. M. and Tibshirani, R. and Hastie, T.",
        2009,
        "A penalized matrix decomposition, with applications to sparse principal components and "
        "canonical correlation analysis",
        "Biostatistics",
        "10",
        "515--534",
    ),
    "klami": Work(
        "Klami, A. and Virtanen, S. and Leppäaho, E. and Kaski, S.",
        2015,
        "Group factor analysis",
        "IEEE Transactions on Neural Networks and Learning Systems",
        "26",
        "2136--2147",
    ),
    "harshman": Work(
        "Harshman, R. A.",
        1972,
        "PARAFAC2: Mathematical and technical notes",
        "UCLA Working Papers in Phonetics",
        "22",
        "30--44",
    ),
    "ng": Work(
        "Ng, A. Y. and Jordan, M. I. and Weiss, Y.",
        2001,
        "On spectral clustering: Analysis and an algorithm",
        "Advances in Neural Information Processing Systems 14",
    ),
    "andrew": Work(
        "Andrew, G. and Arora, R. and Bilmes, J. and Livescu, K.",
        2013,
        "Deep canonical correlation analysis",
        _ICML,
    ),
    "wang": Work(
        "Wang, W. and Arora, R. and Livescu, K. and Bilmes, J.",
        2015,
        "On deep multi-view representation learning",
        _ICML,
    ),
    "kuschel": Work(
        "Kuschel, M. and Hasija, T. and Marrinan, T.",
        2024,
        "Rademacher complexity regularization for correlation-based multiview representation "
        "learning",
        "IEEE International Conference on Acoustics, Speech and Signal Processing",
    ),
    "theil": Work(
        "Theil, H.",
        1965,
        "The analysis of disturbances in regression analysis",
        _JASA,
        "60",
        "1067--1079",
    ),
    "benjamini": Work(
        "Benjamini, Y. and Hochberg, Y.",
        1995,
        "Controlling the false discovery rate: A practical and powerful approach to multiple "
        "testing",
        "Journal of the Royal Statistical Society, Series B",
        "57",
        "289--300",
    ),
    "nadeau": Work(
        "Nadeau, C. and Bengio, Y.",
        2003,
        "Inference for the generalization error",
        "Machine Learning",
        "52",
        "239--281",
    ),
    "molder": Work(
        "Mölder, F. and others",
        2021,
        "Sustainable data analysis with Snakemake",
        "F1000Research",
        "10",
        "33",
    ),
}
# Each built-in method in words, and its works.
METHODS = {
    "cca": ("canonical correlation analysis", ["hotelling"]),
    "mcca": ("multiview canonical correlation analysis in its MAXVAR form", ["kettenring"]),
    "sparse_cca": ("sparse canonical correlation analysis by hard thresholding", ["witten"]),
    "gfa": ("group factor analysis with spike-and-slab loadings", ["klami"]),
    "parafac2": ("PARAFAC2", ["harshman"]),
    "augmented_mcca": (
        "multiview CCA with PARAFAC2's embedding as a view",
        ["kettenring", "harshman"],
    ),
    "augmented_parafac2": (
        "PARAFAC2 with multiview CCA's embedding as a view",
        ["harshman", "kettenring"],
    ),
    "graph_fusion": ("a spectral embedding of the views' fused neighbour graphs", ["ng"]),
    "dcca": ("deep canonical correlation analysis", ["andrew"]),
    "dccae": ("deep canonically correlated autoencoders", ["wang"]),
    "idccae": ("channel-wise deep canonically correlated autoencoders", ["wang", "kuschel"]),
}
