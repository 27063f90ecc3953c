"""The table of public corpora: their credit, terms, files, parsers and labels."""

from collections.abc import Sequence
from copy import replace
from functools import partial

from estkit.data.corpora import (
    abcd,
    airlines,
    amazon,
    atec,
    banking77,
    cfpb,
    cmcc,
    convabuse,
    cped,
    emowoz,
    goemotions,
    ibm,
    jddc,
    jddc2018,
    jddc2019,
    meituan,
    meld,
    packaged,
    rsics,
    sprint,
    stc3,
    uss,
)
from estkit.data.corpora.base import Corpus
from estkit.data.corpora.records import RecordParser, join_record_labels
from estkit.data.corpora.unlabeled import parse_without_labels, select_unlabeled_dialogues
from estkit.data.provenance import Provenance
from estkit.types import SPLITS

EST_PROVENANCE = Provenance(
    "est", "this project's simulated telecom dialogues, model-written", "model-labelled in three passes",
    "CC BY 4.0", commercial=True, redistributable=True,
)  # fmt: skip
_MODEL_LABELED = "model-labelled by this project"
_STC3_LABELERS = f"{_MODEL_LABELED}; each dialogue's satisfaction rated by 19 people for NTCIR-14 STC-3"
_STC3_TERMS = "text for research only, not to be redistributed; ratings CC BY 4.0"
_NO_LICENSE = "no licence stated: download only"
_TWCS_TERMS = "CC BY-NC-SA 4.0: download only"
_TRAIN_ONLY = ("train",)
_JDDC_FILES = ("uss/valid_jddc.txt", "uss/test_jddc.txt")


def _define_uss_corpus(name: str, description: str, files: Sequence[str], splits: Sequence[str] = SPLITS) -> Corpus:
    provenance = Provenance(name, f"USS in ASAP's split: {description}", "USS raters (Sun et al. 2021)", _NO_LICENSE)
    return Corpus(provenance, files, partial(uss.parse_splits, name), {uss.TASK: uss.LABELS}, splits)


def _define_emowoz_corpus(name: str, subset: str) -> Corpus:
    labelers = "three crowd workers a turn (Feng et al. 2022)"
    return Corpus(
        Provenance(name, f"EmoWOZ, its {subset} part", labelers, "CC BY-NC 4.0", redistributable=True),
        (f"emowoz/emowoz-{subset.lower()}.json", "emowoz/data-split.json"),
        partial(emowoz.parse_splits, subset.lower()),
        {emowoz.TASK: emowoz.LABELS},
    )


def _define_record_corpus(
    name: str,
    language: str,
    description: str,
    terms: str,
    file_names: Sequence[str],
    parser: RecordParser,
    splits: Sequence[str] = SPLITS,
    has_open_license: bool = False,
) -> Corpus:
    """Define a corpus labeled by labels/<name>.jsonl. `has_open_license` allows commercial use and redistribution."""
    return Corpus(
        Provenance(name, description, _MODEL_LABELED, terms, has_open_license, has_open_license),
        [f"{name}/{file_name}" for file_name in file_names],
        partial(join_record_labels, name, language, parser),
        splits=splits,
        parse_unlabeled=partial(select_unlabeled_dialogues, name, language, parser),
    )


_CORPUS_TABLE = (
    Corpus(
        Provenance("contrasts", "single messages on sarcasm, negation, polite thanks and greetings, model-written",
                   "model-labelled by their writer", "CC BY 4.0", commercial=True, redistributable=True),
        (), partial(packaged.read_splits, "contrasts"), splits=_TRAIN_ONLY,
    ),
    Corpus(
        Provenance("statements", "single English and Chinese messages for each emotion, model-written",
                   "model-labelled in one pass by their writer", "CC BY 4.0", commercial=True, redistributable=True),
        (), partial(packaged.read_splits, "statements"), splits=_TRAIN_ONLY,
    ),
    Corpus(
        Provenance("stc3", "real Weibo helpdesk dialogues in Chinese (NTCIR-14 STC-3)", _STC3_LABELERS, _STC3_TERMS),
        ("stc3/train_data_cn.json",), partial(stc3.parse_splits, "zh"),
    ),
    Corpus(
        Provenance("stc3-en", "the manual English translation of part of STC-3", _STC3_LABELERS, _STC3_TERMS),
        ("stc3/train_data_en.json",), partial(stc3.parse_splits, "en"),
    ),
    Corpus(
        Provenance("jddc", "real JD.com chats in Chinese, from USS (Sun et al. 2021)", _MODEL_LABELED, _NO_LICENSE),
        _JDDC_FILES, jddc.parse_splits,
    ),
    _define_uss_corpus("uss-jddc", "JD.com chats", _JDDC_FILES, ("validation", "test")),
    _define_uss_corpus("uss-mwoz", "MultiWOZ dialogues", ("uss/valid_mwoz.txt", "uss/test_mwoz.txt", "uss/MWOZ.txt")),
    _define_uss_corpus("uss-sgd", "Schema-Guided dialogues", ("uss/valid_sgd.txt", "uss/test_sgd.txt", "uss/SGD.txt")),
    _define_emowoz_corpus("emowoz", "MultiWOZ"),
    _define_emowoz_corpus("emowoz-dialmage", "DialMAGE"),
    Corpus(
        Provenance("convabuse", "messages to chatbots", "eight raters (Cercas Curry et al. 2021)", "CC BY 4.0",
                   commercial=True, redistributable=True),
        [f"convabuse/ConvAbuseEMNLP{split}.csv" for split in ("train", "valid", "test")],
        convabuse.parse_splits, {convabuse.TASK: convabuse.LABELS},
    ),
    Corpus(
        Provenance("goemotions", "Reddit comments", "raters (Demszky et al. 2020)", "CC BY 4.0",
                   commercial=True, redistributable=True),
        [f"goemotions/{split}.tsv" for split in ("train", "dev", "test")],
        goemotions.parse_splits, {goemotions.TASK: goemotions.LABELS},
        parse_unlabeled=partial(parse_without_labels, goemotions.parse_splits, "train"),
    ),
    Corpus(
        Provenance("meld", "English TV dialogue", "raters (Poria et al. 2019)", "GPL-3.0: download only"),
        [f"meld/{split}_sent_emo.csv" for split in ("train", "dev", "test")],
        meld.parse_splits, {meld.TASK: meld.LABELS},
        parse_unlabeled=partial(parse_without_labels, meld.parse_splits, "train"),
    ),
    Corpus(
        Provenance("cped", "Chinese TV dialogue", "its authors' annotators (Chen et al. 2022)", "Apache-2.0",
                   commercial=True, redistributable=True),
        ("cped/valid_split.csv", "cped/test_split.csv"),
        cped.parse_splits, {cped.TASK: cped.LABELS}, ("validation", "test"),
        parse_unlabeled=partial(parse_without_labels, cped.parse_splits, "validation"),
    ),
    _define_record_corpus("airlines", "en", "Twitter support threads of airlines, from twcs", _TWCS_TERMS,
                          ["airlines_raw.csv.bz2"], airlines.iter_records),
    _define_record_corpus("sprint", "en", "Twitter support threads of a telecom, from twcs", _TWCS_TERMS,
                          ["threads.jsonl"], sprint.iter_records),
    _define_record_corpus("amazon", "en", "opening tweets to Amazon's support, from twcs", _TWCS_TERMS,
                          ["threads.jsonl"], amazon.iter_records),
    _define_record_corpus("ibm", "en", "Twitter support threads on technology, collected by IBM", "Apache-2.0",
                          ["dev.json", "test.json"], ibm.iter_records, ("train", "test"), has_open_license=True),
    _define_record_corpus("rsics", "en", "messages to live travel and telecom bots (RSiCS)", "ODbL 1.0",
                          ["tagged_selections_by_sentence.csv"], rsics.iter_records, has_open_license=True),
    _define_record_corpus("abcd", "en", "role-played shop chats (ASAPP's ABCD)", "MIT",
                          ["abcd_v1.1.json.gz"], abcd.iter_records, has_open_license=True),
    _define_record_corpus("cfpb", "en", "sentences of US consumer complaints", "published by the CFPB for any use",
                          ["complaints_sample.csv"], cfpb.iter_records, _TRAIN_ONLY, has_open_license=True),
    _define_record_corpus("banking77", "en", "single bank queries (PolyAI's BANKING77)", "CC BY 4.0",
                          ["train.csv"], banking77.iter_records, _TRAIN_ONLY, has_open_license=True),
    _define_record_corpus("jddc2019", "zh", "JD.com chats in Chinese (JDDC 2019)", _NO_LICENSE,
                          ["chat_0.1per.txt"], jddc2019.iter_records, _TRAIN_ONLY),
    _define_record_corpus("jddc2018", "zh", "clauses of JD.com chats in Chinese, without roles (JDDC 2018)",
                          _NO_LICENSE, ["train.enc"], jddc2018.iter_records, _TRAIN_ONLY),
    _define_record_corpus("atec", "zh", "questions to Ant Financial in Chinese (ATEC)", _NO_LICENSE,
                          ["atec_nlp_sim_train copy.csv"], atec.iter_records, _TRAIN_ONLY),
    _define_record_corpus("meituan", "zh", "sentences of Chinese restaurant reviews (Meituan's ASAP)", "Apache-2.0",
                          ["train.csv"], meituan.iter_records, _TRAIN_ONLY, has_open_license=True),
    replace(
        _define_record_corpus("cmcc", "zh", "China Mobile complaint calls, from speech recognition", _NO_LICENSE,
                              ["dev_new.csv"], cmcc.iter_records),
        parse_unlabeled=None,  # Only the labeled calls have roles.
    ),
)  # fmt: skip

CORPORA = {corpus.provenance.name: corpus for corpus in _CORPUS_TABLE}
CORPUS_GROUPS: dict[str, tuple[str, ...]] = {
    "real": ("stc3", "jddc"),
    "real-en": ("airlines", "sprint", "amazon", "ibm", "rsics", "abcd", "cfpb", "banking77"),
    "real-zh-extra": ("jddc2019", "jddc2018", "atec", "meituan"),
}
CORPUS_LABELS = {task: labels for corpus in _CORPUS_TABLE for task, labels in corpus.labels_by_task.items()}
MULTI_LABEL_TASKS = (goemotions.TASK,)


def expand_corpus_group(name: str) -> tuple[str, ...]:
    """Return the members of the group `name`, or only `name` if it is not a group."""
    return CORPUS_GROUPS.get(name, (name,))
