perfscope_sources(attach.c budget.c callchains.c child_labels.c delivery.c describe.c drainer.c evlist.c gaps.c recorder.c rescan.c ring_merge.c threads.c group.c label.c plan.c rewrite.c run.c
                  sampler.c settings.c snapshot.c trigger.c)
