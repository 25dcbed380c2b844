PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
DEV := .venv/.ready-dev
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint requirements.lock --editable

# Recipes read these from the environment, so that no character in a path means anything to a shell.
VARIABLES := CORPUS PRESET OUT JOBS SCHEDULER GOLD GRAMMAR ACE ACE_OPTIONS TIMEOUT N METHOD TARGET BATCH SUBSET VARIANCE FOLDS SEED RANKER SOURCE ANNOTATED FORM ENCODER GUARD LARGE OTHER
$(foreach v,$(VARIABLES),$(eval override $(v) := $$(value $(v))))
export $(VARIABLES)
SETTINGS := --preset="$$PRESET" --batch="$$BATCH" --subset="$$SUBSET" --variance="$$VARIANCE" --folds="$$FOLDS" --seed="$$SEED"

.PHONY: help announce encoder reproduce report verify corpus redwoods suggest train rank mem merge audit lab test lint bench docs
.NOTPARALLEL:

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## \(.*\)/make \1: \2/p' Makefile

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11+ is needed: set PYTHON.")'
	@echo "Building .venv from requirements.lock"
	@test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@$(INSTALL) '.[cluster]'
	@touch $@

$(DEV): $(READY)
	@$(INSTALL) '.[dev]'
	@touch $@

.venv/.ready-encoder: $(READY)
	@$(INSTALL) '.[encoder]'
	@touch $@

encoder: .venv/.ready-encoder ## Install torch and transformers, and download the default encoder
	@$(BIN)/python -c 'from alhelpers.features.encoder import Encoder; Encoder.named("default").load()'

announce:
	@if [ -n "$$CORPUS" ]; then printf 'Corpus: %s\n' "$$CORPUS"; \
	elif [ -d data/redwoods ]; then echo 'Corpus: data/redwoods'; \
	else echo 'Corpus: the generated demo treebank. For a real one, give CORPUS=spanish, which is downloaded, or CORPUS=<dir>.'; fi

reproduce: announce $(READY) ## Run the study [CORPUS=dir|file.jsonl|spanish] [PRESET=paper|quick] [OUT=dir] [JOBS=n] [SCHEDULER=address] [BATCH=20] [SUBSET=500] [VARIANCE=1] [FOLDS=n] [SEED=0] [ENCODER=default] [LARGE=dir] [OTHER=dir]
	@$(BIN)/python -m alhelpers reproduce --corpus="$$CORPUS" $(SETTINGS) --encoder="$$ENCODER" --large="$$LARGE" --other="$$OTHER" --out="$$OUT" --jobs="$$JOBS" --scheduler="$$SCHEDULER"

report: $(READY) ## Build the site from stored results alone: every corpus, or [CORPUS=name] [PRESET=paper|quick] [OUT=dir] [JOBS=n]
	@$(BIN)/python -m alhelpers report --corpus="$$CORPUS" $(SETTINGS) --out="$$OUT" --jobs="$$JOBS"

verify: $(READY) ## Run a corpus from an empty cache, and compare with the committed tables [CORPUS=spanish] [JOBS=n]
	@$(BIN)/python -m alhelpers verify --corpus="$$CORPUS" $(SETTINGS) --jobs="$$JOBS"

redwoods: $(READY) ## Download Redwoods and build data/redwoods; needs ACE [ACE=file] [GRAMMAR=image] [TIMEOUT=seconds] [JOBS=n]
	@$(BIN)/python -m alhelpers redwoods --grammar="$$GRAMMAR" --ace="$$ACE" --timeout="$$TIMEOUT" --jobs="$$JOBS"

corpus: $(READY) ## Recover competing parses with ACE: GOLD=dir GRAMMAR=image [OUT=dir] [ACE=file] [ACE_OPTIONS=text] [TIMEOUT=seconds] [JOBS=n]
	@$(BIN)/python -m alhelpers corpus --gold="$$GOLD" --grammar="$$GRAMMAR" --out="$$OUT" --ace="$$ACE" --ace-options="$$ACE_OPTIONS" --timeout="$$TIMEOUT" --jobs="$$JOBS"

suggest: announce $(READY) ## Choose what to annotate next [CORPUS=dir|file.jsonl] [N=20] [METHOD=thrift] [TARGET=percent] [GUARD=yes|no] [ENCODER=default|none] [GRAMMAR=TDL] [OUT=dir] [JOBS=n]
	@$(BIN)/python -m alhelpers suggest --corpus="$$CORPUS" --n="$$N" --method="$$METHOD" --target="$$TARGET" --guard="$$GUARD" --encoder="$$ENCODER" --grammar="$$GRAMMAR" --out="$$OUT" --jobs="$$JOBS"

train: announce $(READY) ## Train a ranker and save it [CORPUS=dir|file.jsonl] [ENCODER=default] [GRAMMAR=TDL] [OUT=ranker.json.gz] [JOBS=n]
	@$(BIN)/python -m alhelpers train --corpus="$$CORPUS" --encoder="$$ENCODER" --grammar="$$GRAMMAR" --out="$$OUT" --jobs="$$JOBS"

rank: announce $(READY) ## Rank parses or candidates [CORPUS=dir|file.jsonl] [RANKER=ranker.json.gz] [GRAMMAR=TDL] [OUT=ranked] [JOBS=n]
	@$(BIN)/python -m alhelpers rank --corpus="$$CORPUS" --ranker="$$RANKER" --grammar="$$GRAMMAR" --out="$$OUT" --jobs="$$JOBS"

mem: announce $(READY) ## Train a model for ACE [CORPUS=dir] [GRAMMAR=TDL] [OUT=model.mem] [JOBS=n]
	@$(BIN)/python -m alhelpers mem --corpus="$$CORPUS" --grammar="$$GRAMMAR" --out="$$OUT" --jobs="$$JOBS"

merge: $(READY) ## Bring annotations back: [SOURCE=dir] [ANNOTATED=suggestions/profile] [OUT=merged] [FORM=versions|latest|fftb]
	@$(BIN)/python -m alhelpers merge --source="$$SOURCE" --annotated="$$ANNOTATED" --out="$$OUT" --form="$$FORM"

audit: announce $(READY) ## List the likeliest slips [CORPUS=dir|file.jsonl] [ENCODER=default] [GRAMMAR=TDL] [OUT=audit.csv] [JOBS=n]
	@$(BIN)/python -m alhelpers audit --corpus="$$CORPUS" --encoder="$$ENCODER" --grammar="$$GRAMMAR" --out="$$OUT" --jobs="$$JOBS"

lab: $(READY) ## Open the notebooks in JupyterLab [GRAMMAR=the folder with its TDL] [ENCODER=default|none]
	JUPYTER_PREFER_ENV_PATH=1 $(BIN)/jupyter lab notebooks

test: $(DEV) ## Run the tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: $(DEV) ## Run ruff and mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: announce $(READY) ## Time the fast refit beside the plain one [CORPUS=dir]
	@$(BIN)/python benchmarks/refit.py --corpus="$$CORPUS"

docs: $(READY) ## Fill the figures in the README and docs from the committed results
	$(BIN)/python docs/update.py
