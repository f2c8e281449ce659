// An addon that uses each part of Node-API that depends on the runtime. It declares what it calls, so that it builds
// without Node's headers.

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void *Env, *Value, *Info;
typedef Value (*Callback)(Env, Info);
typedef void (*Finalize)(Env, void *, void *);
typedef struct {
  const char *text;
  Value name;
  Callback method, getter, setter;
  Value value;
  int attributes;
  void *data;
} Property;
#define AUTO SIZE_MAX
#define CLOSING 16

int napi_add_async_cleanup_hook(Env, void (*)(void *, void *), void *, void **);
int napi_add_env_cleanup_hook(Env, void (*)(void *), void *);
int napi_call_function(Env, Value, Value, size_t, Value *, Value *);
int napi_call_threadsafe_function(void *, void *, int);
int napi_close_escapable_handle_scope(Env, void *);
int napi_create_async_work(Env, Value, Value, void (*)(Env, void *), void (*)(Env, int, void *), void *, void **);
int napi_create_buffer(Env, size_t, void **, Value *);
int napi_create_external(Env, void *, Finalize, void *, Value *);
int napi_create_external_buffer(Env, size_t, void *, Finalize, void *, Value *);
int napi_create_int32(Env, int32_t, Value *);
int napi_create_promise(Env, void **, Value *);
int napi_create_string_utf8(Env, const char *, size_t, Value *);
int napi_create_threadsafe_function(Env, Value, Value, Value, size_t, size_t, void *, Finalize, void *,
                                    void (*)(Env, Value, void *, void *), void **);
int napi_define_class(Env, const char *, size_t, Callback, void *, size_t, const Property *, Value *);
int napi_define_properties(Env, Value, size_t, const Property *);
int napi_delete_async_work(Env, void *);
int napi_escape_handle(Env, void *, Value, Value *);
int napi_get_cb_info(Env, Info, size_t *, Value *, Value *, void **);
int napi_get_value_int32(Env, Value, int32_t *);
int napi_get_value_string_utf8(Env, Value, char *, size_t, size_t *);
int napi_open_escapable_handle_scope(Env, void **);
int napi_queue_async_work(Env, void *);
int napi_release_threadsafe_function(void *, int);
int napi_remove_async_cleanup_hook(void *);
int napi_resolve_deferred(Env, void *, Value);
int napi_set_instance_data(Env, void *, Finalize, void *);
int napi_throw_range_error(Env, const char *, const char *);
int napi_unref_threadsafe_function(Env, void *);
int napi_unwrap(Env, Value, void **);
int napi_wrap(Env, Value, void *, Finalize, void *, void **);

static Value argument(Env env, Info info, size_t index) {
  Value values[2];
  size_t count = 2;
  napi_get_cb_info(env, info, &count, values, NULL, NULL);
  return values[index];
}

static Value receiver(Env env, Info info) {
  Value value;
  napi_get_cb_info(env, info, NULL, NULL, &value, NULL);
  return value;
}

static int32_t integer(Env env, Value value) {
  int32_t number = 0;
  napi_get_value_int32(env, value, &number);
  return number;
}

static Value number(Env env, int32_t from) {
  Value value;
  napi_create_int32(env, from, &value);
  return value;
}

static Value string(Env env, const char *text) {
  Value value;
  napi_create_string_utf8(env, text, AUTO, &value);
  return value;
}

static Value truncated(Env env, Info info) {
  char text[64];
  napi_get_value_string_utf8(env, argument(env, info, 0), text, integer(env, argument(env, info, 1)), NULL);
  return string(env, text);
}

static Value fail(Env env, Info info) {
  napi_throw_range_error(env, "E_MINE", "no");
  return NULL;
}

static Value call(Env env, Info info) {
  Value result = NULL;
  napi_call_function(env, receiver(env, info), argument(env, info, 0), 0, NULL, &result);
  return result;
}

static Value escaped(Env env, Info info) {
  void *scope;
  Value value;
  napi_open_escapable_handle_scope(env, &scope);
  napi_escape_handle(env, scope, string(env, "escaped"), &value);
  napi_close_escapable_handle_scope(env, scope);
  for (int i = 0; i < 4; i++) string(env, "overwritten");
  return value;
}

static Value allocate(Env env, Info info) {
  Value buffer = NULL;
  napi_create_buffer(env, (size_t)1 << integer(env, argument(env, info, 0)), NULL, &buffer);
  return buffer;
}

static Value external(Env env, Info info) {
  Value value;
  napi_create_external(env, NULL, NULL, NULL, &value);
  return value;
}

static __thread int calls_on_thread, loads_on_thread;

static Value count_calls(Env env, Info info) { return number(env, ++calls_on_thread); }
static Value count_loads(Env env, Info info) { return number(env, loads_on_thread); }

// A class, and a buffer, whose finalizers are counted.

static _Atomic int finalized;

static void count_finalized(Env env, void *data, void *hint) {
  free(data);
  finalized++;
}

static Value get_finalized(Env env, Info info) { return number(env, finalized); }

static Value new_box(Env env, Info info) {
  int32_t *content = malloc(sizeof *content);
  *content = integer(env, argument(env, info, 0));
  napi_wrap(env, receiver(env, info), content, count_finalized, NULL, NULL);
  return NULL;
}

static Value open_box(Env env, Info info) {
  void *content;
  return napi_unwrap(env, receiver(env, info), &content) ? NULL : number(env, *(int32_t *)content);
}

static Value borrowed(Env env, Info info) {
  Value buffer;
  napi_create_external_buffer(env, 8, strdup("borrowed"), count_finalized, NULL, &buffer);
  return buffer;
}

// Work that ends only when `count` pieces are running at once. A meeting of three prints its completions.

typedef struct {
  void *work, *deferred;
  int count;
} Meeting;
static _Atomic int arrived;

static void attend(Env env, void *data) {
  int last = (arrived++ / ((Meeting *)data)->count + 1) * ((Meeting *)data)->count;
  while (arrived < last) usleep(100);
}

static void leave(Env env, int status, void *data) {
  Meeting *meeting = data;
  napi_resolve_deferred(env, meeting->deferred, number(env, status));
  if (meeting->count == 3) puts("completed");
  napi_delete_async_work(env, meeting->work);
  count_finalized(env, meeting, NULL);
}

static Value meet(Env env, Info info) {
  Value promise;
  Meeting *meeting = malloc(sizeof *meeting);
  meeting->count = integer(env, argument(env, info, 0));
  napi_create_promise(env, &meeting->deferred, &promise);
  napi_create_async_work(env, NULL, string(env, "meet"), attend, leave, meeting, &meeting->work);
  napi_queue_async_work(env, meeting->work);
  return promise;
}

// A thread that sends the numbers from 1 to `last` through a queue of two.

typedef struct {
  pthread_t thread;
  void *function;
  intptr_t last;
} Sender;

static void *send_numbers(void *data) {
  Sender *sender = data;
  for (intptr_t next = 1; next <= sender->last; next++) {
    if (napi_call_threadsafe_function(sender->function, (void *)next, 1) == CLOSING) return NULL;
  }
  napi_release_threadsafe_function(sender->function, 0);
  return NULL;
}

static void receive(Env env, Value function, void *context, void *item) {
  if (env == NULL) return;
  Value value = number(env, (intptr_t)item);
  napi_call_function(env, function, function, 1, &value, NULL);
}

static void join_sender(Env env, void *data, void *hint) {
  pthread_join(((Sender *)data)->thread, NULL);
  count_finalized(env, data, NULL);
}

static Value send(Env env, Info info) {
  Sender *sender = malloc(sizeof *sender);
  sender->last = integer(env, argument(env, info, 0));
  napi_create_threadsafe_function(env, argument(env, info, 1), NULL, string(env, "send"), 2, 1, sender, join_sender,
                                  NULL, receive, &sender->function);
  pthread_create(&sender->thread, NULL, send_numbers, sender);
  return NULL;
}

// What runs when the isolate ends. Each part prints its name.

static void say(void *text) { puts(text); }
static void say_finalized(Env env, void *text, void *hint) { say(text); }

static void say_and_finish(void *handle, void *text) {
  say(text);
  napi_remove_async_cleanup_hook(handle);
}

static Value announce_end(Env env, Info info) {
  napi_set_instance_data(env, "instance data", say_finalized, NULL);
  napi_add_env_cleanup_hook(env, say, "first hook");
  napi_add_async_cleanup_hook(env, say_and_finish, "second hook", NULL);
  napi_wrap(env, argument(env, info, 0), "object", say_finalized, NULL, NULL);
  return NULL;
}

// A sender that keeps no loop alive, and whose thread a hook waits for. The hook is older than the thread-safe function.

static void join_in_hook(void *data) {
  pthread_join(((Sender *)data)->thread, NULL);
  say("joined");
}

static Value send_until_hook(Env env, Info info) {
  static Sender sender = {.last = INTPTR_MAX};
  napi_add_env_cleanup_hook(env, join_in_hook, &sender);
  napi_create_threadsafe_function(env, argument(env, info, 0), NULL, string(env, "send"), 5000, 1, NULL, NULL, NULL,
                                  receive, &sender.function);
  napi_unref_threadsafe_function(env, sender.function);
  pthread_create(&sender.thread, NULL, send_numbers, &sender);
  return NULL;
}

static Value initialize(Env env, Value exports) {
  loads_on_thread++;
  Value box;
  Property members[] = {{"open", .method = open_box}, {"content", .getter = open_box}};
  napi_define_class(env, "Box", AUTO, new_box, NULL, 2, members, &box);
  Property properties[] = {
      {"Box", .value = box},
      {"announceEnd", .method = announce_end},
      {"allocate", .method = allocate},
      {"borrowed", .method = borrowed},
      {"call", .method = call},
      {"countCalls", .method = count_calls},
      {"escaped", .method = escaped},
      {"external", .method = external},
      {"fail", .method = fail},
      {"finalized", .getter = get_finalized},
      {"loads", .getter = count_loads},
      {"meet", .method = meet},
      {"send", .method = send},
      {"sendUntilHook", .method = send_until_hook},
      {"truncated", .method = truncated},
  };
  napi_define_properties(env, exports, sizeof properties / sizeof *properties, properties);
  return exports;
}

#ifdef REGISTERS_ITSELF
void napi_module_register(void *);

__attribute__((constructor)) static void register_module(void) {
  static struct {
    int version, flags;
    const char *filename;
    Value (*initialize)(Env, Value);
    void *rest[6];
  } module = {1, 0, __FILE__, initialize};
  napi_module_register(&module);
}
#else
Value napi_register_module_v1(Env env, Value exports) { return initialize(env, exports); }
#endif
