/* Keeping a bounded number of samples. Drawing by weight leaves the expected weight of every stack as it is.
 */
#include "profile/history.h"

#include <string.h>

struct track_key {
    const struct psc_track *tracks;
    struct psc_track_key key;
};

static bool is_track(const void *context, uint32_t index)
{
    const struct track_key *wanted = context;
    return wanted->tracks && memcmp(&wanted->tracks[index].key, &wanted->key, sizeof wanted->key) == 0;
}

static struct psc_track *track_of(struct psc_tracks *tracks, struct psc_track_key key)
{
    const uint32_t hash = psc_hash_u64((uint64_t)key.thread << 32 | key.label, key.event << 2 | key.kind);
    const uint32_t index =
        psc_map_find(&tracks->index, hash, is_track, &(struct track_key){tracks->items, key});
    if (index != PSC_MAP_NONE)
        return &tracks->items[index];
    if (psc_array_push(tracks, (struct psc_track){.key = key, .stride = 1}) < 0 ||
        psc_map_add(&tracks->index, hash, tracks->count - 1) < 0)
        return NULL;
    return &tracks->items[tracks->count - 1];
}

/* Returns whether `group` is now stood for by `more`. The draws are the same in every run. */
static bool merge(struct psc_tracks *tracks, struct psc_kept_sample *group,
                  const struct psc_kept_sample *more)
{
    const uint32_t count = group->count + more->count;
    const uint64_t weight = group->weight + more->weight;
    const double draw = psc_hash_u64(++tracks->draws, 0) / 0x1p32;
    const bool is_drawn = draw * (double)weight < (double)more->weight;
    if (is_drawn)
        *group = *more;
    group->count = count;
    group->weight = weight;
    return is_drawn;
}

static void halve(struct psc_tracks *tracks, struct psc_track *track)
{
    struct psc_kept_sample *kept = track->kept.items;
    for (size_t i = 0; i < track->kept.count; i++) {
        if (i % 2 == 0)
            kept[i / 2] = kept[i];
        else
            merge(tracks, &kept[i / 2], &kept[i]);
    }
    tracks->kept_count -= track->kept.count / 2;
    track->kept.count -= track->kept.count / 2;
    track->stride *= 2;
}

/* By this measure a track keeps as many as the root of its samples: a quiet thread is still worth a look. */
static double fullness(const struct psc_track *track)
{
    return track->kept.count > 1 ? (double)track->kept.count / track->stride : 0;
}

bool psc_tracks_thin(struct psc_tracks *tracks)
{
    const size_t before = tracks->kept_count, goal = before - before / 4;
    double most;
    do {
        most = 0;
        PSC_EACH (track, tracks)
            most = fullness(track) > most ? fullness(track) : most;
        PSC_EACH (track, tracks) {
            if (2 * fullness(track) > most)
                halve(tracks, track);
        }
    } while (most > 0 && tracks->kept_count > goal);
    return tracks->kept_count < before;
}

int psc_tracks_add(struct psc_tracks *tracks, struct psc_track_key key, uint32_t tick, uint64_t weight,
                   struct psc_kept_sample **kept)
{
    /* Each track keeps one sample in any case. */
    if (tracks->kept_count >= PSC_MAX_KEPT_SAMPLES + 2 * tracks->count)
        psc_tracks_thin(tracks);
    struct psc_track *track = track_of(tracks, key);
    if (!track)
        return -ENOMEM;
    struct psc_kept_sample sample = {.tick = tick, .count = 1, .weight = weight};
    if (track->kept.count) {
        *kept = &track->kept.items[track->kept.count - 1];
        if (sample.tick < (*kept)->tick) /* a damaged file need not be in order */
            sample.tick = (*kept)->tick;
        if ((*kept)->count < track->stride)
            return merge(tracks, *kept, &sample);
    }
    if (psc_array_push(&track->kept, sample) < 0)
        return -ENOMEM;
    tracks->kept_count++;
    *kept = &track->kept.items[track->kept.count - 1];
    return 1;
}

void psc_tracks_release(struct psc_tracks *tracks)
{
    PSC_EACH (track, tracks)
        psc_array_release(&track->kept);
    psc_array_release(tracks);
    psc_map_release(&tracks->index);
}
