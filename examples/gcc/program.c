/* A small program with varied code: a stack machine, a compressor, graph search, sorting and arithmetic.
   It prints one checksum, which every correct build must reproduce. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint32_t state = 1, checksum = 2166136261u;
static uint32_t draw(void) { state ^= state << 13; state ^= state >> 17; return state ^= state << 5; }
static void note(uint32_t value) { checksum = (checksum ^ value) * 16777619u; }

enum { PUSH, ADD, SUB, MUL, MOD, DUP, SWAP, DROP, LESS, XOR, SKIP, OPS };

static uint32_t interpret(const uint8_t *code, int length) {
    uint32_t stack[64] = {1, 2, 3}, t;
    int top = 2;
    for (int at = 0; at < length - 1; at++) {
        if (top < 2) stack[++top] = at;
        if (top > 60) top = 8;
        switch (code[at] % OPS) {
        case PUSH: stack[++top] = code[++at]; break;
        case ADD: top--; stack[top] += stack[top + 1]; break;
        case SUB: top--; stack[top] -= stack[top + 1]; break;
        case MUL: top--; stack[top] *= stack[top + 1] | 1; break;
        case MOD: top--; stack[top] %= stack[top + 1] | 1; break;
        case DUP: top++; stack[top] = stack[top - 1]; break;
        case SWAP: t = stack[top]; stack[top] = stack[top - 1]; stack[top - 1] = t; break;
        case DROP: note(stack[top--]); break;
        case LESS: top--; stack[top] = stack[top] < stack[top + 1]; break;
        case XOR: top--; stack[top] ^= stack[top + 1]; break;
        case SKIP: if (stack[top] & 1) at += 2; break;
        }
    }
    return stack[top];
}

static int squeeze(const uint8_t *in, int length, uint8_t *out) {
    int size = 0;
    for (int at = 0; at < length;) {
        int best = 0, back = 0;
        for (int from = at > 255 ? at - 255 : 0; from < at; from++) {
            int run = 0;
            while (at + run < length && run < 255 && in[from + run] == in[at + run]) run++;
            if (run > best) best = run, back = at - from;
        }
        if (best > 2) out[size++] = best, out[size++] = back, at += best;
        else out[size++] = 0, out[size++] = in[at++];
    }
    return size;
}

static int expand(const uint8_t *in, int size, uint8_t *out) {
    int length = 0;
    for (int at = 0; at < size; at += 2) {
        if (!in[at]) out[length++] = in[at + 1];
        for (int k = 0; k < in[at]; k++, length++) out[length] = out[length - in[at + 1]];
    }
    return length;
}

typedef struct { int key, item; } Pair;
typedef struct { Pair pairs[4096]; int size; } Heap;

static void push(Heap *heap, Pair pair) {
    int at = heap->size++;
    for (; at && heap->pairs[(at - 1) / 2].key > pair.key; at = (at - 1) / 2) heap->pairs[at] = heap->pairs[(at - 1) / 2];
    heap->pairs[at] = pair;
}

static Pair pop(Heap *heap) {
    Pair first = heap->pairs[0], last = heap->pairs[--heap->size];
    int at = 0;
    for (int child; (child = 2 * at + 1) < heap->size; at = child) {
        if (child + 1 < heap->size && heap->pairs[child + 1].key < heap->pairs[child].key) child++;
        if (last.key <= heap->pairs[child].key) break;
        heap->pairs[at] = heap->pairs[child];
    }
    heap->pairs[at] = last;
    return first;
}

static int shortest_path(void) {
    enum { SIDE = 24 };
    static const int dx[] = {1, -1, 0, 0}, dy[] = {0, 0, 1, -1};
    static Heap heap;
    int cost[SIDE][SIDE], distance[SIDE][SIDE];
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++) cost[y][x] = 1 + draw() % 9, distance[y][x] = 1 << 20;
    distance[0][0] = 0;
    push(&heap, (Pair){0, 0});
    while (heap.size) {
        Pair here = pop(&heap);
        for (int d = 0; d < 4; d++) {
            int x = here.item % SIDE + dx[d], y = here.item / SIDE + dy[d];
            if (x < 0 || y < 0 || x >= SIDE || y >= SIDE || here.key + cost[y][x] >= distance[y][x]) continue;
            push(&heap, (Pair){distance[y][x] = here.key + cost[y][x], y * SIDE + x});
        }
    }
    return distance[SIDE - 1][SIDE - 1];
}

typedef struct Node { struct Node *side[2]; uint32_t key; int count; } Node;

static Node *insert(Node *node, uint32_t key) {
    if (!node && (node = calloc(1, sizeof *node))) node->key = key;
    if (!node) exit(1);
    if (node->key == key) node->count++;
    else node->side[key > node->key] = insert(node->side[key > node->key], key);
    return node;
}

static void drain(Node *node, int depth) {
    if (!node) return;
    drain(node->side[0], depth + 1);
    note(node->key * node->count + depth);
    drain(node->side[1], depth + 1);
    free(node);
}

static void merge_sort(uint32_t *items, uint32_t *spare, int count) {
    if (count < 2) return;
    int half = count / 2, a = 0, b = half;
    merge_sort(items, spare, half);
    merge_sort(items + half, spare, count - half);
    for (int k = 0; k < count; k++) spare[k] = b == count || (a < half && items[a] <= items[b]) ? items[a++] : items[b++];
    memcpy(items, spare, count * sizeof *items);
}

static int edit_distance(const uint8_t *a, const uint8_t *b, int length) {
    int row[65];
    for (int j = 0; j <= length; j++) row[j] = j;
    for (int i = 1; i <= length; i++)
        for (int j = 1, corner = row[0]++; j <= length; j++) {
            int best = corner + (a[i - 1] != b[j - 1]);
            if (row[j] + 1 < best) best = row[j] + 1;
            if (row[j - 1] + 1 < best) best = row[j - 1] + 1;
            corner = row[j], row[j] = best;
        }
    return row[length];
}

static int queens(int size, unsigned columns, unsigned left, unsigned right) {
    unsigned all = (1u << size) - 1;
    int found = columns == all;
    for (unsigned open = all & ~(columns | left | right), bit; open; open -= bit) {
        bit = open & -open;
        found += queens(size, columns | bit, (left | bit) << 1, (right | bit) >> 1);
    }
    return found;
}

static void matrix_power(int exponent) {
    uint32_t base[5][5], result[5][5] = {{0}}, product[5][5];
    for (int i = 0; i < 25; i++) base[i / 5][i % 5] = draw() % 100, result[i / 5][i / 5] = 1;
    while (exponent--) {
        for (int i = 0; i < 5; i++)
            for (int j = 0; j < 5; j++) {
                product[i][j] = 0;
                for (int k = 0; k < 5; k++) product[i][j] = (product[i][j] + result[i][k] * base[k][j]) % 10007;
            }
        memcpy(result, product, sizeof result);
    }
    for (int i = 0; i < 5; i++) note(result[i][4 - i]);
}

int main(void) {
    static uint8_t text[2000], packed[4000], unpacked[2000];
    uint32_t items[300], spare[300];
    Node *tree = NULL;
    for (int i = 0; i < 2000; i++) text[i] = i > 20 && draw() % 4 ? text[i - 7] : draw() % 23;
    int size = squeeze(text, 2000, packed);
    if (expand(packed, size, unpacked) != 2000 || memcmp(text, unpacked, 2000)) return 1;
    note(size);
    note(interpret(packed, size));
    note(edit_distance(text, text + 500, 64));
    note(shortest_path());
    note(queens(7, 0, 0, 0));
    matrix_power(12);
    for (int i = 0; i < 300; i++) tree = insert(tree, (items[i] = draw()) % 97);
    drain(tree, 0);
    merge_sort(items, spare, 300);
    for (int i = 0; i < 300; i += 7) note(items[i]);
    printf("%u\n", checksum);
    return 0;
}
