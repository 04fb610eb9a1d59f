"""A reference implementation of the paper's equations: plain loops over slides, and a dense M."""

import math
from collections import defaultdict

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from lector_widgets.topics.text.candidates import find_noun_pairs
from lector_widgets.topics.text.mentions import compute_topic_key
from lector_widgets.topics.text.tokenization import split_lines


def softmax(values):
    return [math.exp(value) / sum(math.exp(other) for other in values) for value in values]


def compute_probability_given_word(context, words):  # equation 4
    return softmax([float(context @ word) / math.sqrt(len(word)) for word in words])


def compute_probability_given_phrase(context, words):  # equation 6
    columns = [compute_probability_given_word(word, context) for word in words]
    weights = [np.mean([column[b] for column in columns]) for b in range(len(context))]
    return sum(
        weights[b] * np.array(compute_probability_given_word(context[b], words))
        for b in range(len(context))
    )


def compute_slide_embedding(main_title, title, body):  # equations 5 and 7 to 9
    if not title and not body:
        return None
    title = title or main_title
    title_weights = compute_probability_given_phrase(main_title, title)
    if not body:
        return sum(p * word for p, word in zip(title_weights, title, strict=True))
    weights = sum(
        p * np.array(compute_probability_given_word(word, body))
        for p, word in zip(title_weights, title, strict=True)
    )
    return sum(weight * word for weight, word in zip(weights, body, strict=True))


def encode_slide(slide, tokenizer, model):
    """Return a slide's word vectors, word-to-word attention, topics and number of title words."""
    spans, topics = [], []
    for line in split_lines(slide.text):
        for first, stop, *_ in find_noun_pairs(line):
            phrase = line.text[line.words[first].start : line.words[stop - 1].end]
            topics.append((compute_topic_key(phrase), range(len(spans) + first, len(spans) + stop)))
        spans += [(line.offset + word.start, line.offset + word.end) for word in line.words]
    tokens = tokenizer(slide.text, return_offsets_mapping=True, return_tensors="pt")
    offsets = tokens.pop("offset_mapping")[0].tolist()
    with torch.no_grad():
        output = model(**tokens, output_attentions=True)
    hidden = output.last_hidden_state[0].double().numpy()
    heads = output.attentions[-1][0].double().numpy().mean(0)
    word_tokens = [[p for p, (a, b) in enumerate(offsets) if s <= a < b <= e] for s, e in spans]
    vectors = [hidden[token_ids].mean(0) for token_ids in word_tokens]
    attention = [
        [np.mean([heads[p, targets].sum() for p in sources]) for targets in word_tokens]
        for sources in word_tokens
    ]
    return vectors, attention, topics, sum(end <= len(slide.title) for _, end in spans)


def compute_matrix(slides, encoder, d, alpha, k):
    """Return the topics' keys and M."""
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    model = AutoModel.from_pretrained(encoder, attn_implementation="eager")
    embeddings, attention_sums, instances, word_count = [], [], defaultdict(list), 0
    for deck in slides.decks.values():
        main_title = None
        for slide in deck.slides:
            vectors, attention, topics, title_length = encode_slide(slide, tokenizer, model)
            main_title = main_title or vectors[:title_length]
            embeddings.append(
                compute_slide_embedding(main_title, vectors[:title_length], vectors[title_length:])
            )
            attention_sums.append(defaultdict(float))
            word_count += len(vectors)
            for key, words in topics:
                instances[key].append(np.mean([vectors[w] for w in words], axis=0))
                for w in words:  # equation 10
                    attention_sums[-1][key] += sum(
                        row[w] for v, row in enumerate(attention) if v != w
                    )

    importance = np.zeros((len(embeddings), len(instances)))
    similarity = np.full_like(importance, np.nan)
    for i, slide in enumerate(embeddings):
        for j, (key, vectors) in enumerate(instances.items()):
            importance[i, j] = (
                attention_sums[i][key] * k / (k + len(vectors) / word_count)
            )  # equation 11
            if slide is not None:
                cosines = [slide @ v / np.linalg.norm(slide) / np.linalg.norm(v) for v in vectors]
                similarity[i, j] = np.mean(cosines) * len(vectors) ** alpha  # equations 12 and 13

    def min_max_scale(scores):
        return np.nan_to_num((scores - np.nanmin(scores)) / (np.nanmax(scores) - np.nanmin(scores)))

    return list(instances), d * min_max_scale(importance) + (1 - d) * min_max_scale(
        similarity
    )  # equation 14
