package slotwise.hook.common;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;

/** The hook's own threads, which never keep the JVM alive. */
public final class Daemons {
  private Daemons() {}

  /** A full queue drops its oldest work, so a hung service cannot use up the memory. */
  public static ExecutorService pool(String name, int threads, int queueSize) {
    var queue = new ArrayBlockingQueue<Runnable>(queueSize);
    var pool = new ThreadPoolExecutor(threads, threads, 60, SECONDS, queue, named(name));
    pool.setRejectedExecutionHandler(new ThreadPoolExecutor.DiscardOldestPolicy());
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }

  public static ScheduledExecutorService scheduler(String name, int threads) {
    return new ScheduledThreadPoolExecutor(
        threads, named(name), new ThreadPoolExecutor.DiscardPolicy());
  }

  private static ThreadFactory named(String name) {
    return work -> {
      Thread thread = new Thread(work, name);
      thread.setDaemon(true);
      return thread;
    };
  }
}
