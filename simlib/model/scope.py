"""What the model leaves out. Reports print this list, and the docs repeat it."""

LEFT_OUT = (
    "Authentication, AUTH_REQUIRED, rate limits and errors such as 429 and 503: a call is answered or it is not.",
    "Races inside a store: looking up a key, making its task and claiming the key are one step.",
    "Stores that fail, fill up or evict keys early, and clocks that disagree.",
    "Clients that crash: a client remembers its messageIds and its task until it has finished.",
    "More than one effect, artifact or question in a task, and agents that call other agents.",
    "Load on anything but the workers: calls, reads and webhooks cost a replica nothing.",
    "Paging in ListTasks, and task histories that omit messages: a read shows every task of its context.",
    "Replies that are a Message and no Task, and streams that the server closes at INPUT_REQUIRED.",
)
