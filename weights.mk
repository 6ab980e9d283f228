# How each bundled network is made:
#   make -f weights.mk fundus_vessels DATA=public/data IMAGENET=resnet18/model.safetensors
# An interrupted run resumes. The weights are written to runs/final.

TRAIN := .venv/bin/retinome train --network
FIRST := --out runs/first
fundus = $(addprefix $(DATA)/fundus/,$(1))
RAVIR := $(DATA)/slo/ravir $(DATA)/slo/ravir_unlabelled
BASE_SETS := $(RAVIR) $(call fundus,hrf les_av chase_db1 fives aria idrid idrid_disc deepdrid) \
    $(call fundus,drishti_gs refuge_disc_crops)
SELF_TRAINED := $(call fundus,hrf les_av chase_db1 fives aria idrid_disc drishti_gs)
STYLED := --style fundus_avseg --style hrf_1331 \
    $(call fundus,hrf_1331 fundus_avseg les_av chase_db1 fives fives_512 idrid_lesions idrid papila)
OCTA_SETS := $(addprefix $(DATA)/octa/,fazid octa25k_faz cavnet_av synthetic_vessels)

.PHONY: fundus_vessels slo_vessels octa locator disc modality

fundus_vessels:
	$(TRAIN) $@ --from-scratch $(FIRST) $(BASE_SETS)
	$(TRAIN) $@ --self-train --steps 11000 --seed 1 --start runs/first/$@.safetensors \
	    --out runs/second $(SELF_TRAINED)
	$(TRAIN) $@ --self-train --steady --steps 4000 --seed 7 --start runs/second/$@.safetensors \
	    --out runs/third $(SELF_TRAINED)
	$(TRAIN) $@ --grow --steps 6400 --start runs/third/$@.safetensors --out runs/fourth $(STYLED)
	$(TRAIN) $@ --steps 5400 --seed 2 --start runs/fourth/$@.safetensors --out runs/fifth $(STYLED)
	$(TRAIN) $@ --steady --steps 600 --seed 3 --start runs/fifth/$@.safetensors \
	    --out runs/sixth $(STYLED)
	$(TRAIN) $@ --batch 2 --steps 2400 --seed 4 --start runs/sixth/$@.safetensors \
	    --out runs/seventh $(STYLED)
	$(TRAIN) $@ --steady --steps 600 --seed 5 --start runs/seventh/$@.safetensors \
	    --out runs/final $(STYLED)

slo_vessels:
	$(TRAIN) fundus_vessels --from-scratch $(FIRST) $(BASE_SETS)
	$(TRAIN) $@ --start runs/first/fundus_vessels.safetensors --steps 5000 --out runs/final \
	    $(DATA)/slo/ravir $(call fundus,hrf les_av chase_db1 fives)

octa:
	$(TRAIN) $@ --from-scratch $(FIRST) $(OCTA_SETS)
	$(TRAIN) $@ --steady --steps 2000 --start runs/first/$@.safetensors --out runs/final \
	    $(OCTA_SETS)

locator:
	$(TRAIN) $@ --from-scratch --imagenet $(IMAGENET) --out runs/final $(BASE_SETS)

disc:
	$(TRAIN) $@ --from-scratch --imagenet $(IMAGENET) $(FIRST) $(BASE_SETS)
	$(TRAIN) $@ --start runs/first/$@.safetensors --steps 1000 --out runs/final $(RAVIR) \
	    $(call fundus,drishti_gs refuge_disc_crops papila idrid_disc idrid_lesions)

modality:
	$(TRAIN) $@ --from-scratch --imagenet $(IMAGENET) --out runs/final \
	    $(DATA)/fundus/* $(DATA)/slo/* $(DATA)/octa/* $(DATA)/other/*
