package com.acme.web;

import com.acme.Till;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
public class TillController {
    @GetMapping("/run")
    public String run(@RequestParam("action") String action, @RequestParam("argument") String argument) {
        return Till.run(action, argument);
    }
}
