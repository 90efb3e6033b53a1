# Every target sets up what it needs in .venv. PYTHON names the interpreter, 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
PEERS := .venv-peers

.PHONY: validity install demo test lint docs bench

install: $(READY)

demo: $(READY)
	$(BIN)/evenhand demo

# A process for each core, so each takes one thread. A file's tests share their fixtures.
test: $(READY)
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 8 --dist loadfile

# It stops after half an hour, and resumes. To finish one probe: ARGS='--probe bbq --minutes inf'
validity: $(READY)
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks.validity --minutes 30 $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/python docs/generate.py

# ONLY names some rows of benchmarks/run.py, and ARGS goes to their scripts.
bench: $(PEERS)/.installed
	$(BIN)/python benchmarks/run.py --peer-python $(PEERS)/bin/python --only $(ONLY) $(ARGS)

# The peers see evenhand's packages behind their own, so that both sides run the same torch.
SITE := -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
$(PEERS)/.installed: benchmarks/peers.txt | $(READY)
	test -x $(PEERS)/bin/python || $(BIN)/python -m venv $(PEERS)
	$(BIN)/python $(SITE) > "$$($(PEERS)/bin/python $(SITE))/borrowed.pth"
	grep -E '^(torch|transformers)==' constraints.txt > $(PEERS)/constraints.txt
	$(PEERS)/bin/python -m pip install --quiet --constraint $(PEERS)/constraints.txt -r $<
	touch $@

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("evenhand needs Python 3.11 or later. Name one, as in: make PYTHON=python3.12")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
