package com.acme;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.locks.LockSupport;
import javax.servlet.annotation.WebServlet;
import javax.servlet.http.HttpServlet;
import javax.servlet.http.HttpServletRequest;
import javax.servlet.http.HttpServletResponse;

/** `/buy` is clean. `/pin` forgets its ThreadLocal. `/wait?file=F` is clean, but lasts until F exists. */
@WebServlet({"/buy", "/pin", "/wait"})
public final class ShopServlet extends HttpServlet {
    private static final long serialVersionUID = 1;
    private static final long POLL_NANOS = 10_000_000;

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        boolean forgets = request.getServletPath().equals("/pin");
        String file = request.getParameter("file");
        Basket basket = new Basket();
        Basket.CURRENT.set(basket);
        try {
            request.setAttribute("basket", basket);
            if (file != null) {
                System.out.println("a request waits");
                while (!Files.exists(Paths.get(file))) {
                    LockSupport.parkNanos(POLL_NANOS);
                }
            }
            response.getWriter().println("items " + basket.add());
        } finally {
            if (!forgets) {
                Basket.CURRENT.remove();
            }
        }
    }
}
