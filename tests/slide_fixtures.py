"""Small courses and encoders that tests build for themselves."""

import string

import pandas as pd

import lector_widgets as lw

RECURSION_ROWS = [
    ("week1", 1, "Recursive functions", ""),
    (
        "week1",
        2,
        "Base case",
        "A base case stops the recursion.\nEvery function needs a base case.",
    ),
    ("week1", 3, "", "The call stack holds a frame for each call."),
    ("week1", 4, "", ""),
    ("week1", 5, "再帰関数", "再帰関数は call stack を使う。\n基底条件で停止する。"),
    ("week2", 1, "Linked lists", "A list is a chain of nodes."),
    ("week2", 2, "List recursion", "The empty list is the base case.\nA node points to a node."),
]


def create_slides(rows):
    return lw.read_slides(pd.DataFrame(rows, columns=["material", "page", "title", "body"]))


def create_deck_slides(*slides):
    return create_slides([("deck", page, *slide) for page, slide in enumerate(slides, 1)])


def assert_same_matrix(actual, expected):
    """Compare topic matrices. The last bits depend on how the weights are aligned in memory."""
    pd.testing.assert_frame_equal(actual, expected, check_like=True, atol=1e-5)


def save_tiny_encoder(directory, japanese=False, positions=128, seed=0):
    """Save a two-layer BERT with random weights, which cuts most words into letters."""
    import torch
    import transformers

    letters = sorted(
        {*string.printable.strip(), *"".join(row[2] + row[3] for row in RECURSION_ROWS)}
    )
    letters = [letter for letter in letters if letter.strip()]
    special_tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    vocabulary = [*special_tokens, "the", "list", "case", *letters, *(f"##{c}" for c in letters)]
    directory.mkdir(exist_ok=True)
    (directory / "vocab.txt").write_text("\n".join(vocabulary), encoding="utf-8")
    if japanese:
        tokenizer = transformers.BertJapaneseTokenizer(
            str(directory / "vocab.txt"),
            word_tokenizer_type="mecab",
            mecab_kwargs={"mecab_dic": "unidic_lite"},
        )
    else:
        tokenizer = transformers.BertTokenizer({piece: i for i, piece in enumerate(vocabulary)})
    tokenizer.save_pretrained(directory)
    torch.manual_seed(seed)
    config = transformers.BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=positions,
        initializer_range=0.3,
    )
    transformers.BertModel(config).save_pretrained(directory)
    return directory
