#include "inspect/scene.h"
#include "settings.h"

bool scene_take(struct scene *scene, int root) {
    *scene = (struct scene){0};
    return complain("'inspect' needs Linux or Windows. Here, try: lsof -a -i TCP -T qs -p %d",
                    root);
}
