"""Tiny randomly initialized base models."""

from helpers.samples import make_dialogues


def create_tiny_encoder(directory):
    import torch
    from tokenizers import Regex, Tokenizer, models, pre_tokenizers, processors
    from transformers import BertConfig, BertModel

    characters = sorted(
        {character for dialogue in make_dialogues(60) for turn in dialogue["turns"] for character in turn["text"]}
    )
    vocabulary = {token: index for index, token in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *characters])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex("."), "isolated")
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    torch.manual_seed(0)
    dimensions = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 64}
    BertModel(BertConfig(vocab_size=len(vocabulary), **dimensions)).save_pretrained(directory)
    tokenizer.save(str(directory / "tokenizer.json"))
    return directory


def create_tiny_language_model(directory, model_type="llama"):
    import torch
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
    from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

    from estkit.labels import TASKS
    from estkit.models.llm.prompts import build_label_questions
    from estkit.validation import parse_dialogue

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=500,
        special_tokens=["<end>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    histories = [parse_dialogue(record, "sample", "1").turns for record in make_dialogues(20)]
    prompts = [question.prompt for history in histories for question in build_label_questions(history, TASKS)]
    tokenizer.train_from_iterator(prompts, trainer)
    template = "{{ messages[0].content }}<end>"
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<end>", chat_template=template).save_pretrained(
        directory
    )
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        model_type, vocab_size=500, hidden_size=32, intermediate_size=64, num_hidden_layers=2, num_attention_heads=2,
        num_key_value_heads=2, head_dim=16, pad_token_id=0, eos_token_id=0, bos_token_id=0, initializer_range=0.2,
    )  # fmt: skip
    AutoModelForCausalLM.from_config(config).save_pretrained(directory)
    return directory
