"""Where each public file is, and its SHA-256. `archive#member` names a file inside an archive."""

# ruff: noqa: E501

import re
from pathlib import Path
from typing import NamedTuple

from commonview.errors import InputError
from commonview.files import file_digest


class Source(NamedTuple):
    sha256: str | None  # None where the file changes or its hash is not known
    urls: tuple[str, ...]


def verify(path: Path, source: Source, name: str) -> None:
    if source.sha256 and (found := file_digest(path)) != source.sha256:
        raise InputError(f"{name} has the SHA-256 hash {found}, not {source.sha256}.")
    with path.open("rb") as file:
        start = file.read(4096).lower().lstrip(b"\xef\xbb\xbf \t\r\n")
    if not start or re.match(rb"<(!doctype|!--|\?xml|[a-z]\w*[\s>])", start):
        raise InputError(f"{name} is {'a web page' if start else 'empty'}, and not the data.")


def _each(hashes: dict[str, str | None], *folders: str) -> dict[str, Source]:
    return {name: Source(sha, tuple(f + name for f in folders)) for name, sha in hashes.items()}


_SALINAS_COPY = (
    "https://raw.githubusercontent.com/AngryCai/GraphConvSC/"
    "00d051f835dcf6d66c6c099a1c91c62ff76fa78c/HSI_Datasets/"
)
SOURCES = {
    "mnist": _each(
        {
            "train-images-idx3-ubyte.gz": "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
            "train-labels-idx1-ubyte.gz": "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
            "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
            "t10k-labels-idx1-ubyte.gz": "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
        },
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
    ),
    "mfeat": _each(
        {
            "mfeat-fac": "83be9bc9fd50c6dd0b0532f6b6101956f1cf51c71b33f22d3f0cd2b5befb31b5",
            "mfeat-fou": "d2bed48a4d302efe77bd80d52e16a211e99efe6fee9baf1c28dcc199c43c50ad",
            "mfeat-kar": "db832668544497d0c06a2c1d1bfa0e17ba672812b7cfa6ed19f0941e19e1d7fa",
            "mfeat-pix": "70a1cd033add46614464a8740ddc23c3693765985bde52ccb6b702bff23b64f1",
            "mfeat-zer": "d4a0e302f2f61e823b906f78818c7c0ef078c0bbc23022affd6607d60ecfe4f3",
        },
        "https://archive.ics.uci.edu/ml/machine-learning-databases/mfeat/",
        "https://archive.ics.uci.edu/static/public/72/multiple+features.zip#",
    ),
    "cora": _each(
        {
            "cora.cites": "ec1a372391b7f0f60a6aff0084e8abd8f19f0faa7e1f2441a41c492042d5945e",
            "cora.content": "b8ebed0fd45e53995abafd1b70cf6a9fcc8f86abc5826d69b97fe6ca46e9c8ee",
        },
        "https://linqs-data.soe.ucsc.edu/public/lbc/cora.tgz#",
        "https://raw.githubusercontent.com/tkipf/pygcn/master/data/cora/",
    ),
    "salinas_a": _each(
        {
            "SalinasA_corrected.mat": "d75684ed3ab71a1024cee0f9db9061f50a3523a92ff5edfbbb1eed976b9f1721",
        },
        "https://www.ehu.eus/ccwintco/uploads/1/1a/",
        _SALINAS_COPY,
    )
    | _each(
        {
            "SalinasA_gt.mat": "17814c1d3296c0e29b27f320f2c4174d2a68adb87e376abe78f02923e2c2e454",
        },
        "https://www.ehu.eus/ccwintco/uploads/a/aa/",
        _SALINAS_COPY,
    ),
    "rail": {
        "rows.csv": Source(
            None,
            ("https://data.transportation.gov/api/views/7wn6-i5b9/rows.csv?accessType=DOWNLOAD",),
        )
    },
    "xrmb": _each(
        {"XRMBf2KALDI_window7_single1.mat": None, "XRMBf2KALDI_window7_single2.mat": None},
        "https://home.ttic.edu/~klivescu/XRMB_data/full/",
        "http://ttic.edu/livescu/XRMB_data/full/",
    ),
    "multiview": _each(
        {
            "100Leaves.mat": "4af6d9f6588a720df763580d273dc08014476ac5f64570b0bada8b63b9952f45",
            "3Sources.mat": "8a94f0e554c5782bc87561314f1bad8ca206910125734f4dbe2492956528c9ae",
            "BBCSport.mat": "98dbf2c405c132cc7e6558fd5da904626e7069915c510392e71baeaf4925d708",
            "Handwritten.mat": "6092a69891afa22785bffd5a4348f52d49a764aa5d40751ec2c4dc0f6ed48a44",
            "MSRC-v5.mat": "3b3adfad0b4e484cef1c1ecd64ec887ddde9f7655ed638e2fee1f047ae2c9ff0",
            "Movies.mat": "7922e27da06361c0d74b5dd6477e6485d1f73a96cf0164e280e5b38864ffcbad",
            "Prokaryotic.mat": "20471598a8c819fb35e94f102cda4300a3b4f2cd185d3cbe0ea06e0349a7ed7c",
            "ProteinFold.mat": "07522212f7fab626684ab07b030b47902a5ae75d1b4215ec947e919dcfe05dcf",
            "Reuters-1200.mat": "cf549b72a66d7418a639a940899993c052bab9ec868fd493451cf85cd0d81d14",
            "WebKB.mat": "a1a3e7c50dac79ade224d556e1ff371a190fbb56c174eadfe05bad74bcec52ea",
            "Wikipedia-test.mat": "c31d313a4e0e2ad699446782ac492119bc57e8b23ce620e4326cafb560870552",
        },
        "https://raw.githubusercontent.com/ChuanbinZhang/Multi-view-datasets/"
        "03ead31e6538322e4e0701c3c28a01595c1a015d/",
    ),
}
BENCHMARKS = [name.removesuffix(".mat") for name in SOURCES["multiview"]]
