"""Expression files as their programs write them. Each holds the same three genes."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import featsift as fs
from featsift.files.options import FileOptions
from featsift.files.read import read_dataset, read_verbatim
from featsift.table.assay import Assay

GENES = {"A": [1, 2, 3], "B": [40, 50, 60], "C": [7, 0, 9]}
GEO = """\
!Series_title\t"A 5" disk"
!Series_summary\t"Commas, and; marks"

!Sample_title\t"one"\t"two"\t"three"
!Sample_geo_accession\t"S1"\t"S2"\t"S3"
!Sample_characteristics_ch1\t"status: ill"\t"Age: 61"\t"status: well"
!Sample_characteristics_ch1\t"Age: 50"\t"status: well"\t""
!Sample_characteristics_ch1\t"A: pos; time: 10:30 am"\t"female"\t"A: neg"
!Sample_characteristics_ch2\t"status: pool"\t"status: pool"\t"status: pool"
!series_matrix_table_begin
"ID_REF"\t"S1"\t"S2"\t"S3"
"A"\t1\t2\t3
"B"\t40\t50\t60
"C"\t7\t0\t9
!series_matrix_table_end
"""
GCT_2 = (
    "#1.2\n3\t3\nName\tDescription\tS1\tS2\tS3\nA\tna\t1\t2\t3\nB\tna\t40\t50\t60\nC\tna\t7\t0\t9\n"
)
GCT_3 = """\
#1.3
3\t3\t2\t2
id\tsymbol\tentrez\tS1\tS2\tS3
status\tna\tna\till\twell\tna
dose\tna\tna\t0.5\t-666\t2
A\ta\t11\t1\t2\t3
B\tb\t12\t40\t50\t60
C\tc\t13\t7\t0\t9
"""
FEATURE_COUNTS = """\
# Program:featureCounts v2.0.6; Command:"featureCounts" "-a" "genes.gtf" "-o" "counts.txt"
Geneid\tChr\tStart\tEnd\tStrand\tLength\tS1\tS2\tS3
A\t1;1\t10;300\t99;500\t+;+\t290\t1\t2\t3
B\t2\t10\t99\t-\t90\t40\t50\t60
C\t2\t110\t199\t-\t90\t7\t0\t9
"""
HTSEQ = "\tS1\tS2\tS3\nA\t1\t2\t3\nB\t40\t50\t60\nC\t7\t0\t9\n"
HTSEQ += "__no_feature\t8\t9\t8\n__ambiguous\t0\t1\t0\n"
TEXTS = {
    "geo": GEO,
    "gct 1.2": GCT_2,
    "gct with numbers for descriptions": GCT_2.replace("na\t", "5\t"),
    "gct 1.3": GCT_3,
    "featureCounts": FEATURE_COUNTS,
    "featureCounts without its comment": FEATURE_COUNTS.partition("\n")[2],
    "htseq": HTSEQ,
    "early htseq": HTSEQ.replace("__", "") + "too_low_aQual\t0\t0\t0\n",
    "star": HTSEQ.replace("A\t", "N_noFeature\t5\t5\t5\nA\t").partition("__")[0],
}


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("options", [{}, {"features_in_rows": True}])
def test_text_formats(read, save, name, options):
    path = save(gzip.compress(TEXTS[name].replace("\n", "\r\n").encode()), "download.txt.gz")
    frame = read(path, **options)
    assert frame.index.tolist() == ["S1", "S2", "S3"]
    assert frame.drop(columns=Assay.of(frame).annotations).to_dict("list") == GENES
    assert read_verbatim(path, FileOptions(), ["C", "A"]).typed["C"].tolist() == GENES["C"]


def test_geo_keys_come_in_any_order(read):
    frame = read(GEO).iloc[:, 3:].astype(object).where(pd.notna, None)
    assert frame.to_dict("list") == {
        "title": ["one", "two", "three"],
        "status": ["ill", "well", "well"],
        "Age": [50, 61, None],
        "A (sample)": ["pos", None, "neg"],
        "time": [37800, None, None],
        "characteristics": [None, "female", None],
        "status (ch2)": ["pool"] * 3,
    }


def test_geo_without_a_table_is_a_sample_sheet(read, save):
    series = save(GEO[: GEO.index('"A"\t1')] + "!series_matrix_table_end\n", "series.txt")
    with pytest.raises(ValueError, match=r"supplementary .* \(--samples\)"):
        read(series)
    frame = read("gene,three,one\nX,5,6\nY,7,8\n", features_in_rows=True, samples=series)
    assert frame["status"].tolist() == ["well", "ill"]
    assert "status" in Assay.of(frame).annotations


def test_geo_cut_short_and_its_row_numbers(read):
    with pytest.raises(ValueError, match="cut short"):
        read(GEO[:-30])
    with pytest.raises(ValueError, match="Row 13 has 3 cell"):
        read(GEO.replace("\t50\t60", "\t50"))


def test_gct_describes_its_samples_and_its_size(read):
    frame = read(GCT_3)
    assert frame["status"].fillna("?").tolist() == ["ill", "well", "?"]
    assert_array_equal(frame["dose"], [0.5, np.nan, 2])
    assert "size line" not in read.notes
    read(GCT_2.replace("3\t3", "30\t3"))
    assert "says 30 features by 3 samples" in read.notes


@pytest.mark.parametrize(
    "form", ["/data/run_1/{}.bam", "{}_Aligned.sortedByCoord.out.bam", r"C:\rna\{}\hits.bam"]
)
def test_paths_match_plain_ids(read, save, form):
    paths = "\t".join(form.format(name) for name in ("S1", "S10", "S1_b"))
    sheet = save("n,id,status\n1,S1_b,z\n2,S10,y\n3,S1,x\n4,S2,w\n", "sheet.csv")
    frame = read(FEATURE_COUNTS.replace("S1\tS2\tS3", paths), samples=sheet)
    assert frame["status"].tolist() == ["x", "y", "z"]


def test_htseq_without_a_header_loses_no_gene(read):
    assert read(HTSEQ.partition("\n")[2]).to_dict("list") == GENES


@pytest.mark.parametrize("form", ["Counts\n\n{}", "```\n{}```\n", "Run\tone\n\n{}"])
def test_htseq_without_a_header_below_a_title(read, form):
    assert read(form.format(HTSEQ.partition("\n")[2])).to_dict("list") == GENES


def reordered(text, order, top=0):
    rows = [line.split("\t") for line in text.splitlines()]
    moved = (
        [row[j] for j in order] if i >= top and len(row) == len(order) else row
        for i, row in enumerate(rows)
    )
    return "".join("\t".join(row) + "\n" for row in moved)


BARE_GCT_3 = re.sub("(status|dose).*\n", "", GCT_3).replace("2\t2", "2\t0")


@pytest.mark.parametrize(
    ("text", "order", "top", "cause"),
    [
        (GEO, [3, 2, 1, 0], 0, "'!Sample_title' in row 4 belongs in the first"),
        (GEO, [1, 0, 2, 3], 10, "'ID_REF' in row 11 belongs in the first"),
        (HTSEQ, [3, 2, 1, 0], 0, "'__no_feature' in row 5 belongs in the first"),
        (TEXTS["star"], [1, 0, 2, 3], 0, "'N_noFeature' in row 2 belongs in the first"),
        (GCT_3, [5, 4, 3, 2, 1, 0], 0, "'id' in row 3 belongs in the first"),
        (GCT_3, [0, 1, 3, 4, 5, 2], 0, "'entrez' in row 3 belongs before the samples"),
        (BARE_GCT_3, [0, 2, 3, 4, 5, 1], 0, "'symbol' in row 3 belongs before the samples"),
    ],
)
def test_columns_out_of_order_are_named(read, text, order, top, cause):
    with pytest.raises(ValueError, match=f"out of order: {cause}"):
        read(reordered(text, order, top))


@pytest.mark.parametrize(
    ("text", "order", "top"),
    [(GEO, [0, 3, 1, 2], 10), (HTSEQ, [0, 3, 1, 2], 0), (GCT_3, [0, 2, 1, 5, 3, 4], 0)],
)
def test_samples_come_in_any_order(read, text, order, top):
    pd.testing.assert_frame_equal(read(reordered(text, order, top)).sort_index(), read(text))


def test_a_table_that_only_mentions_a_tally_is_plain(read):
    assert read("kind,n\nno_feature,1\nambiguous,2\nother,3\n")["n"].tolist() == [1, 2, 3]


@pytest.fixture
def cells(anndata):
    counts = sparse.csr_matrix(pd.DataFrame(GENES).to_numpy(np.float32))
    obs = pd.DataFrame(
        {"kind": pd.Categorical(["t", "b", "t"])}, np.array(["S1", "S2", "S3"], object)
    )
    found = anndata.AnnData(counts, obs, pd.DataFrame(index=list(GENES)))
    found.layers["twice"] = 2 * counts.toarray()
    found.raw = found[:, :2].copy()
    return found


def test_h5ad(cells, read, save, tmp_path):
    cells.write_h5ad(path := tmp_path / "t.h5ad")
    frame = read(path)
    assert frame.to_dict("list") == GENES | {"kind": ["t", "b", "t"]}
    assert isinstance(frame["A"].dtype, pd.SparseDtype)
    assert read(gzip.compress(path.read_bytes()), "t.h5ad.gz").equals(frame)
    assert read(path, layer="twice")["A"].tolist() == [2, 4, 6]
    assert list(read(path, layer="raw")) == ["A", "B", "kind"]
    with pytest.raises(ValueError, match="one of 'X', 'twice', 'raw'"):
        read(path, layer="counts")
    with pytest.raises(ValueError, match=r"cannot be read as an \.h5ad"):
        read(path.read_bytes()[:2000], "cut.h5ad")
    sheet = save("cell,dose\nS3,3\nS1,1\nS2,2\n", "sheet.csv")
    data = read_dataset(path, FileOptions(samples=sheet), "Dose")
    assert sparse.issparse(data.X.X)
    assert data.y.tolist() == [1, 2, 3]


@pytest.mark.filterwarnings("ignore:Variable names")
def test_h5ad_genes_that_share_a_name(cells, read, tmp_path):
    cells.var_names = ["A", "B", "A"]
    cells.write_h5ad(path := tmp_path / "t.h5ad")
    assert list(read(path)) == ["A", "B", "A-1", "kind"]
    assert read(path, duplicates="mean")["A"].tolist() == [4, 1, 6]


def test_selectors_take_anndata(cells):
    selector = fs.Univariate(2)
    selector.fit(cells, "kind")
    assert selector.feature_names_in_.tolist() == list(GENES)
    assert sparse.issparse(selector.transform(cells))
    with pytest.raises(ValueError, match="names should match"):
        selector.transform(cells[:, ::-1])
    with pytest.raises(ValueError, match="another order"):
        selector.fit(cells, cells.obs["kind"][::-1])


def test_what_is_no_table_is_refused_unread():
    class Endless:
        def __len__(self):
            return 10**9

        def __getitem__(self, _):
            raise AssertionError

    with pytest.raises(ValueError, match="not a Endless"):
        fs.select(Endless(), [0, 1])


def test_public_downloads(read, data_folder):
    frame = read(data_folder / "omics/GSE51280_series_matrix.txt.gz")
    assert frame.shape == (24, 123 + 9)
    assert frame.loc["GSM1241791", ["20", "pam50_call", "age"]].tolist() == [
        pytest.approx(-3.879630853),
        "Basal",
        58,
    ]
    pytest.importorskip("anndata")
    assert read(data_folder / "omics/pbmc68k_reduced.h5ad").shape == (700, 765 + 8)
